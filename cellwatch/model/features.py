"""A cell's past, summarised at each reading. Training and scoring share this one path.

Stored models depend on these definitions: a change here needs a new `serving.FORMAT`, with the old one kept.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from cellwatch.plant.indicators import INDICATOR_NAMES, INDICATORS

DAY = 86_400
HISTORY = pd.Timedelta(days=112)

# The layers of a description. Each holds one number per indicator.
NOW, RECENT, WEEK, MONTH, BASELINE, UNREST, DAYS = range(7)
LEVELS = [NOW, RECENT, WEEK, MONTH]

_HALF_LIVES = np.array([0.15, 1.5, 4])  # days, of NOW, RECENT and WEEK
_STEPS = np.array([1, 2, 3, 5, 8, 14])
_SLACK = 4 * 3600  # yesterday's reading stays yesterday's when today's comes a little early
_HOLDS = np.array([max(indicator.holds_days, 1) for indicator in INDICATORS.values()]) * DAY + _SLACK
_SKEWED = np.isin(INDICATOR_NAMES, ["needle_vibration", "swing", "effect_peak_voltage", "effect_count"])
_BLOCK_ROWS = 20_000


def describe(readings: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """For the readings at positions `rows`: an array of rows × layers × indicators, NaN where nothing is known."""
    timeline, values = _timeline(readings), _compressed(readings)
    everything = _Windows(timeline, values, rows)
    ordinary = _Windows(timeline, _ordinary(readings, values), rows)
    latest = _latest_sample(values)
    in_force = (latest[rows] >= 0) & (timeline[rows, None] - timeline[latest[rows]] <= _HOLDS)
    levels = np.where(in_force, _quotient(everything.fading_totals()), np.nan)
    unrest = _Windows(timeline, _jumps(timeline, values, latest), rows).mean(8)
    days = ordinary.days_covered(HISTORY.days)
    return np.stack([*levels, ordinary.mean(28), ordinary.mean(HISTORY.days), unrest, days], axis=1)


def hindsight(readings: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """For training only: the level and the baseline as the days on both sides show them. Rows × 2 × indicators."""
    timeline, values = _timeline(readings), _ordinary(readings, _compressed(readings))
    before = _Windows(timeline, values, rows)
    after = _Windows(-timeline[::-1], values[::-1], len(readings) - 1 - rows)
    level = _quotient(before.fading_totals()[RECENT] + after.fading_totals()[RECENT] - before.own())
    baseline = _quotient(before.total(HISTORY.days) + after.total(HISTORY.days) - before.own())
    return np.stack([level, baseline], axis=1)


def in_plant_units(levels: np.ndarray) -> np.ndarray:
    return np.where(_SKEWED, np.expm1(np.where(_SKEWED, levels, 0)), levels)


def newest_rows(readings: pd.DataFrame, among: np.ndarray) -> np.ndarray:
    """The position of each cell's last reading among those of a mask."""
    rows = np.flatnonzero(among)
    return rows[~readings["cell"].iloc[rows].duplicated(keep="last").to_numpy()]


def blocks(readings: pd.DataFrame) -> Iterator[slice]:
    """Runs of whole cells, short enough that their descriptions stay in the processor's cache."""
    starts = np.flatnonzero(~readings["cell"].duplicated().to_numpy())
    edges = starts[np.unique(starts // _BLOCK_ROWS, return_index=True)[1]]
    return (slice(start, stop) for start, stop in pairwise([*edges, len(readings)]))


def seconds(times: pd.Series) -> np.ndarray:
    return pd.DatetimeIndex(times).as_unit("s").asi8


def _timeline(readings: pd.DataFrame) -> np.ndarray:
    """Seconds on one rising axis, where cells and eras lie so far apart that no window spans two."""
    cells, eras, times = pd.factorize(readings["cell"])[0], readings["era"].to_numpy(), seconds(readings["time"])
    fresh = (np.diff(cells, prepend=-1) != 0) | (np.diff(eras, prepend=eras[:1]) != 0)
    steps = np.where(fresh, 2 * HISTORY.days * DAY, np.diff(times, prepend=times[:1]))
    if (steps < 0).any():
        raise ValueError("Readings must be sorted by cell and time.")
    return np.cumsum(steps)


def _compressed(readings: pd.DataFrame) -> np.ndarray:
    """Noise and anode effects vary by factors, so they are averaged as logarithms."""
    values = readings.reindex(columns=INDICATOR_NAMES).to_numpy(float, na_value=np.nan).copy(order="C")
    values[:, _SKEWED] = np.log1p(values[:, _SKEWED].clip(0))
    return values


def _ordinary(readings: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    return np.where(readings["ordinary"].to_numpy(bool)[:, None], values, np.nan)


def _latest_sample(values: np.ndarray) -> np.ndarray:
    """Per row and indicator, the last row up to it that has a value, or -1."""
    return np.maximum.accumulate(np.where(np.isnan(values), -1, np.arange(len(values))[:, None]), axis=0)


def _jumps(timeline: np.ndarray, values: np.ndarray, latest: np.ndarray) -> np.ndarray:
    """How far each value lies from the sample before it, if that is at most two weeks old."""
    before = np.vstack([np.full_like(latest[:1], -1), latest[:-1]])
    near = (before >= 0) & (timeline[:, None] - timeline[before] <= 14 * DAY)
    return np.where(near, np.abs(values - np.take_along_axis(values, before, axis=0)), np.nan)


class _Windows:
    """Means over the days up to chosen rows, as differences of running totals."""

    def __init__(self, timeline: np.ndarray, values: np.ndarray, rows: np.ndarray) -> None:
        self.timeline, self.rows = timeline, rows
        self.measured = ~np.isnan(values)
        self.totals = np.zeros((len(values) + 1, 2, values.shape[1]))
        np.cumsum(np.stack([np.where(self.measured, values, 0), self.measured], axis=1), axis=0, out=self.totals[1:])

    def mean(self, days: int) -> np.ndarray:
        return _quotient(self.total(days))

    def total(self, days: int) -> np.ndarray:
        """Rows × (sum, count) × indicators."""
        return self.totals[self.rows + 1] - self.totals[self._start(days)]

    def own(self) -> np.ndarray:
        return self.totals[self.rows + 1] - self.totals[self.rows]

    def days_covered(self, days: int) -> np.ndarray:
        """Days since each indicator's first sample in the window; 0 without one."""
        positions = np.where(self.measured, np.arange(len(self.timeline))[:, None], len(self.timeline))
        first = np.minimum.accumulate(positions[::-1], axis=0)[::-1][self._start(days)]
        return (self.timeline[self.rows, None] - self.timeline[np.minimum(first, self.rows[:, None])]) / DAY

    def fading_totals(self) -> np.ndarray:
        """One total per half-life. Weights fall from 1 in steps and end, so nothing older can leave a trace."""
        ages = (np.r_[0, _STEPS[:-1]] + _STEPS - 1) / 2
        weights = -np.diff(0.5 ** (ages / _HALF_LIVES[:, None]), append=0, axis=1)
        return np.tensordot(weights, np.stack([self.total(days) for days in _STEPS]), 1)

    def _start(self, days: int) -> np.ndarray:
        return np.searchsorted(self.timeline, self.timeline[self.rows] - days * DAY + _SLACK, side="right")


def _quotient(totals: np.ndarray) -> np.ndarray:
    sums, counts = totals[..., 0, :], totals[..., 1, :]
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
