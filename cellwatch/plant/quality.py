"""Values that look measured, but may not be."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd

from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.summary import last_runs

STUCK_READINGS = 7  # a live signal, even in whole millivolts, next to never repeats so often
OLD_SAMPLE = timedelta(days=14)  # well past a weekly sample, and past a level that measures the same by chance


@dataclass(frozen=True)
class Unchanged:
    cell: str
    indicator: str
    value: float
    since: datetime
    readings: int


def stuck_values(readings: pd.DataFrame) -> list[Unchanged]:
    """The controller's signals that have stopped moving. A cell without anode effects is only well run."""
    runs = (run for name, known in INDICATORS.items() if not known.by_hand for run in _last_runs(readings, name))
    return [run for run in runs if run.readings >= STUCK_READINGS and (run.value or "effect" not in run.indicator)]


def old_samples(readings: pd.DataFrame) -> list[Unchanged]:
    """A value taken by hand is blank or repeated until the next: it is one sample with an age, and never stuck."""
    newest = readings.groupby("cell")["time"].max().to_dict()
    return [
        run
        for name, known in INDICATORS.items()
        if known.by_hand
        for run in _last_runs(readings, name)
        if newest[run.cell] - run.since > OLD_SAMPLE
    ]


def _last_runs(readings: pd.DataFrame, name: str) -> list[Unchanged]:
    """`readings` are sorted by cell and time."""
    values = readings.loc[readings[name].notna(), ["cell", "time", name]].rename(columns={name: "value"})
    runs = last_runs(values, "value")[["cell", "value", "since", "readings"]]
    return [Unchanged(cell, name, value, since, count) for cell, value, since, count in runs.itertuples(index=False)]
