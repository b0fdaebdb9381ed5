"""A cell's past, as the charts draw it. Times are epoch seconds, and a gap is null."""

import math
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from cellwatch.language import _
from cellwatch.plant import words
from cellwatch.plant.indicators import INDICATORS, SHOWN_ORDER
from cellwatch.plant.status import CellStatus
from cellwatch.store import labels, readings, states
from cellwatch.web.context import service
from cellwatch.web.formats import condition_name, tone
from cellwatch.web.snapshot import Snapshot

LETTERS = {"no_state": "–", "start-up": "S", "stopped": "×"}
MOST_PEERS = 60  # of a larger section, every n-th cell gives the median
LONGEST_SILENCE = timedelta(days=4)


def trends_of(db: Connection, plant: Snapshot, status: CellStatus, span: timedelta | None) -> dict[str, Any]:
    """The span counts back from the newest reading, and the axis runs on so that a silence since then shows."""
    newest = status.time or plant.now
    since = newest - span if span else None
    own = plant.potline.annotate(readings.load(db, [status.cell], since))
    since = since or (own["time"].min() if len(own) else newest) - timedelta(days=1)
    until = max(newest, min(plant.now, newest + max(LONGEST_SILENCE, (newest - since) / 4)))
    medians = _section_medians(db, plant, status.cell, since)
    series = [_series(plant, own, medians, name) for name in SHOWN_ORDER if own[name].notna().any()]
    return {
        "since": since.timestamp(),
        "until": until.timestamp(),
        "zone": service().config.plant.timezone,
        "indicators": sorted(series, key=lambda each: not any(limit is not None for limit in each["upper"])),
        "states": _ribbon(own, states.load(db, [status.cell], since)),
        "labels": _labels(labels.in_force(db, [status.cell], since)),
    }


def _series(plant: Snapshot, own: pd.DataFrame, medians: pd.DataFrame, name: str) -> dict[str, Any]:
    measured, indicator = own[own[name].notna()], INDICATORS[name]
    limits, known = plant.potline.limits(measured, name), medians[medians[name].notna()]
    return {
        "indicator": name,
        "title": words.indicator_name(name),
        "unit": indicator.unit,
        "decimals": indicator.decimals,
        "holds": indicator.holds_days * 86400,
        "times": _seconds(measured["time"]),
        "values": _numbers(measured[name]),
        "lower": _numbers(limits["lower"]),
        "upper": _numbers(limits["upper"]),
        "median_times": _seconds(known["time"]),
        "medians": _numbers(known[name]),
    }


def _section_medians(db: Connection, plant: Snapshot, cell: str, since: datetime) -> pd.DataFrame:
    """For each shift that has readings, over the section's cells in ordinary operation."""
    place = plant.layout.place(cell)
    peers = [tile.status.cell for tile in plant.rooms[place.room][place.section]]
    theirs = plant.potline.annotate(readings.load(db, peers[:: len(peers) // (MOST_PEERS + 1) + 1], since))
    ordinary = theirs.loc[theirs["ordinary"], ["time", *INDICATORS]]
    return ordinary.groupby(service().calendar.shift_starts(ordinary["time"])).median()


def _ribbon(own: pd.DataFrame, scored: pd.DataFrame) -> list[dict[str, Any]]:
    rows = own[["time", "stage"]].merge(scored[["time", "state", "doubt"]], on="time", how="left")
    conditions = rows["state"].mask(rows["doubt"].fillna("") != "", "unsure").fillna("no_state")
    conditions = conditions.where(rows["stage"] == "running", rows["stage"])
    shown = {name: {"title": condition_name(name), "tone": tone(name)} for name in set(conditions)}
    letters = conditions.mask(conditions == "unsure", rows["state"].fillna("") + "?").replace(LETTERS)
    entries = zip(_seconds(rows["time"]), letters, conditions, strict=True)
    return [{"time": time, "letter": letter, **shown[name]} for time, letter, name in entries]


def _labels(given: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {
            "time": row.time.timestamp(),
            "letter": row.label,
            "tone": tone(row.label),
            "title": _said(row),
            "noted": bool(row.note),
        }
        for row in given.itertuples()
    ]


def _said(label: Any) -> str:
    superheat = "" if pd.isna(label.superheat) else _("Superheat %(value)s °C", value=format(label.superheat, "g"))
    return " · ".join(filter(None, (label.label, label.operator, superheat, label.note)))


def _seconds(times: pd.Series) -> list[int]:
    return times.to_numpy(dtype="datetime64[s]").astype("int64").tolist()


def _numbers(values: pd.Series) -> list[float | None]:
    return [None if math.isnan(value) else round(value, 4) for value in values.tolist()]
