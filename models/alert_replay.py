"""Replays a potline day by day through the product's own jobs, and measures its alerts against the true states.

    python models/alert_replay.py FOLDER --from 2015-12-01

FOLDER holds readings.csv.gz, labels.csv and truth.csv.gz, in local time. The model is trained once, on the readings and
labels before the first day. Each later day's readings arrive together the next morning, as a pot report's do.
"""

import argparse
import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pandas as pd
import time_machine

from cellwatch.config import parse_config
from cellwatch.jobs.alert import alert
from cellwatch.jobs.refresh import refresh
from cellwatch.jobs.score import score
from cellwatch.jobs.service import Service
from cellwatch.jobs.train import train
from cellwatch.store import alerts, intake, labels, ranges, sources, states

ARRIVAL = timedelta(days=1, hours=6)  # after the start of a row's day
SPELL_DAYS = 3
DAY = timedelta(days=1)


def read(file: Path) -> pd.DataFrame:
    table = pd.read_csv(file, dtype={"cell": "str", "operator": "str"})
    return table.assign(time=pd.to_datetime(table["time"], utc=True).dt.as_unit("s"))


def prepare(service: Service, readings: pd.DataFrame, given: pd.DataFrame) -> str:
    """Loads the past and trains. The fitted ranges are confirmed, so that they raise alerts too."""
    intake.save(service.store, sources.FILES, readings)
    refresh(service, fit_ranges=True)
    with service.store.write() as db:
        labels.append_unseen(db, given)
        for entry in ranges.all_entries(db):
            ranges.add(db, replace(entry, origin="engineer"))
    return train(service)


def replay(service: Service, folder: Path, first_day: pd.Timestamp) -> None:
    readings, given = read(folder / "readings.csv.gz"), read(folder / "labels.csv")
    with time_machine.travel(first_day - DAY + ARRIVAL, tick=False) as clock:
        print(prepare(service, readings[readings["time"] < first_day], given[given["time"] < first_day]))
        for day in pd.date_range(first_day, readings["time"].max().floor("D")):
            clock.move_to(day + ARRIVAL)
            intake.save(service.store, sources.FILES, readings[readings["time"].dt.floor("D") == day])
            score(service)
            alert(service)


def low_spells(truth: pd.DataFrame) -> pd.DataFrame:
    """`cell`, `first` and `last` day of each unbroken run of L that lasts SPELL_DAYS or more."""
    low = truth[truth["truth"] == "L"].sort_values(["cell", "time"])
    run = (low.groupby("cell")["time"].diff() != DAY).cumsum()
    spells = low.groupby(run).agg(cell=("cell", "first"), first=("time", "min"), last=("time", "max"))
    return spells[spells["last"] - spells["first"] >= (SPELL_DAYS - 1) * DAY]


def in_days(found: list) -> pd.DataFrame:
    """Each alert with the days whose readings raised it, last showed it and cleared it."""
    table = pd.DataFrame([vars(each) | {"cell": each.scope.name, "level": each.scope.level} for each in found])
    cleared = pd.to_datetime(table["cleared_at"], utc=True)
    return table.assign(raised=table["raised_at"] - ARRIVAL, cleared=cleared - ARRIVAL)


def report_spells(low_alerts: pd.DataFrame, truth: pd.DataFrame, scored: pd.DataFrame) -> None:
    spells = low_spells(truth)
    pairs = spells.reset_index(names="spell").merge(low_alerts, on="cell")
    overlapping = pairs[(pairs["raised"] <= pairs["last"]) & ~(pairs["cleared"] <= pairs["first"])]
    said_low = scored[scored["state"] == "L"].merge(overlapping, on="cell")
    shown = said_low[said_low["time"].between(said_low[["first", "raised"]].max(axis="columns"), said_low["last"])]
    delays = (shown["raised"] - shown["first"]).clip(lower=timedelta(0)).groupby(shown["spell"]).min() / DAY
    print(f"True L spells of {SPELL_DAYS} days or more: {len(spells)}")
    print(f"  with an L alert that a reading of the spell raised or renewed: {len(delays) / len(spells):.1%}")
    print(f"  with an L alert open on any of their days: {overlapping['spell'].nunique() / len(spells):.1%}")
    print(f"  median delay: {delays.median():g} days")
    met = low_alerts.merge(truth[truth["truth"] == "L"], on="cell")
    right = met[met["time"].between(met["raised"], met["seen_at"])]["id"].nunique()
    print(f"Cells' L alerts: {len(low_alerts)}, of which {right / len(low_alerts):.1%} met a true L day")


def report_burden(low_alerts: pd.DataFrame, truth: pd.DataFrame) -> None:
    """Alerting on every cell would catch every spell, so this is the other half of the figure."""
    days = truth.merge(low_alerts, on="cell")
    alerted = ((days["raised"] <= days["time"]) & ~(days["cleared"] <= days["time"])).sum()
    truly = (truth["truth"] == "L").mean()
    print(f"Cell-days with an L alert open: {alerted / len(truth):.1%}; truly L: {truly:.1%}")


def report_rates(found: pd.DataFrame, announced: pd.DataFrame, days: int) -> None:
    """As if one operator had all the cells."""
    digests = announced.groupby(["time", "room"]).size()
    per_morning = digests.groupby("time").size()
    print(f"Digests: {len(digests)} in {days} days; at most {per_morning.max()} in any 10 minutes, and in any hour")
    print(f"  alerts in a digest: median {digests.median():g}, most {digests.max()}")
    print(f"Alerts announced: {len(announced)}, or {len(announced) / days / 24:.2f} an hour")
    print(f"  by kind: {announced.groupby(['kind', 'level']).size().to_dict()}")
    repeats = found.sort_values("id").groupby(["kind", "subject", "level", "cell"])["raised"].diff().dropna()
    print(f"Shortest time between two alerts of one condition: {repeats.min() / DAY:g} days")


def report(service: Service, truth: pd.DataFrame, first_day: pd.Timestamp) -> None:
    end = pd.Timestamp.max.tz_localize("UTC").floor("D")
    with service.store.read() as db:
        found = in_days(alerts.during(db, first_day, end, with_parts=True))
        steps, scored = pd.DataFrame(alerts.steps_during(db, first_day, end)), states.load(db, since=first_day)
    judged = truth[truth["time"] >= first_day]
    print(f"Replayed {scored['cell'].nunique()} cells from {first_day:%Y-%m-%d} to {scored['time'].max():%Y-%m-%d}.")
    announced = steps[steps["action"] == "announced"].merge(found, left_on="alert", right_on="id")
    report_rates(found, announced, scored["time"].dt.floor("D").nunique())
    is_low = (found["subject"] == "L") & (found["level"] == "cell") & (found["raised"] <= judged["time"].max())
    report_spells(found[is_low], judged, scored)
    report_burden(found[is_low], judged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--from", dest="first_day", required=True, help="the first day to replay")
    arguments = parser.parse_args()
    first_day = pd.Timestamp(arguments.first_day, tz="UTC")
    with tempfile.TemporaryDirectory() as scratch:
        service = Service.create(parse_config({"plant": {"timezone": "UTC"}}, Path(scratch)))
        replay(service, arguments.folder, first_day)
        report(service, read(arguments.folder / "truth.csv.gz"), first_day)
        service.store.close()


if __name__ == "__main__":
    main()
