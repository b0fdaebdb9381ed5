"""Small made-up plants for tests."""

import numpy as np
import pandas as pd

from cellwatch.jobs.refresh import refresh
from cellwatch.store import intake, labels, sources

USUAL = {"temperature": 922.0, "molecular_ratio": 2.42, "metal_level": 242.0, "bath_level": 190.0}


def at(text):
    return pd.Timestamp(text, tz="Asia/Shanghai").tz_convert("UTC").as_unit("s")


def today():
    return pd.Timestamp.now("Asia/Shanghai").normalize().tz_convert("UTC").as_unit("s")


def daily_readings(cells=("1101", "1102"), days=5, end=None, **values):
    """One reading per cell and day up to `end` (today), inside the paper's ranges unless `values` say otherwise."""
    times = pd.date_range(end=end or today(), periods=days, freq="D", unit="s")
    keys = pd.MultiIndex.from_product([list(cells), times], names=["cell", "time"])
    return keys.to_frame(index=False).assign(**USUAL | values)


def read(service, query, *arguments):
    with service.store.read() as db:
        return query(db, *arguments)


def load(service, readings, source=sources.FILES):
    saved = intake.save(service.store, source, readings)
    refresh(service, fit_ranges=True)
    return saved


def learnable_plant(service, cells=12, days=40, label_count=120, seed=0):
    """Loads readings whose true state follows the temperature, and right labels for some. Returns the truth."""
    random = np.random.default_rng(seed)
    readings = daily_readings([str(1101 + number) for number in range(cells)], days)
    truth = np.repeat(random.choice(["H", "F", "L"], len(readings) // 5 + 1, p=[0.25, 0.5, 0.25]), 5)[: len(readings)]
    heat = pd.Series(truth).map({"H": 5, "F": 0, "L": -5}) + random.normal(0, 0.7, len(readings))
    readings = readings.assign(
        temperature=(922 + heat).round(1), metal_level=random.normal(242, 5, len(readings)).round()
    )
    load(service, readings)
    judged = readings[["cell", "time"]].assign(label=truth, operator=random.choice(["op1", "op2"], len(readings)))
    with service.store.write() as db:
        labels.append_unseen(db, judged.sample(label_count, random_state=seed))
    return judged
