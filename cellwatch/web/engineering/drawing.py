"""Geometry for the small charts that are drawn on the server. Positions are percentages."""

from dataclasses import dataclass
from math import isnan
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cellwatch.plant import words
from cellwatch.plant.indicators import INDICATORS

MOST_BARS = 60
LEAST_SPAN = 6  # of a trend, in units of the last digit, so that a change of one does not look like a cliff


class Bar(NamedTuple):
    value: float
    height: float  # as a share of the tallest


@dataclass(frozen=True)
class Histogram:
    least: float
    most: float
    bars: list[Bar]
    bar_width: float

    @classmethod
    def of(cls, values: pd.Series, *limits: float) -> Self:
        """Values read off a ruler get a bar each, since bins would comb them. Far outliers join the outer bars."""
        values = values.clip(*values.quantile([0.001, 0.999], interpolation="nearest"))
        centres, counts = np.unique(values, return_counts=True)
        if len(centres) > MOST_BARS:
            counts, edges = np.histogram(values, _edges(centres))
            centres = (edges[1:] + edges[:-1]) / 2
        least, most = min(centres[0], *limits), max(centres[-1], *limits)
        margin = (most - least) / 15
        step = np.diff(centres).min() if len(centres) > 1 else margin
        bars = [Bar(centre, count / counts.max()) for centre, count in zip(centres, counts, strict=True) if count]
        return cls(least - margin, most + margin, bars, float(np.clip(75 * step / (most - least), 0.5, 5)))

    def x(self, value: float) -> float:
        return round(100 * (value - self.least) / (self.most - self.least), 2)


def _edges(distinct: np.ndarray) -> np.ndarray:
    """Bins that each hold the same number of the instrument's steps."""
    step = np.median(np.diff(distinct))
    width = step * np.ceil((distinct[-1] - distinct[0]) / step / MOST_BARS)
    return np.arange(distinct[0] - step / 2, distinct[-1] + width, width)


class Trend(NamedTuple):
    """Some days' values as the points of a polyline in a box of 60 by 20."""

    points: str
    last: str
    change: str  # from the first day that has a value
    is_current: bool  # the last day has a value

    @classmethod
    def of(cls, days: list[float], indicator: str) -> Self | None:
        known = [(day, value) for day, value in enumerate(days) if not isnan(value)]
        if not known:
            return None
        values = [value for _, value in known]
        span = max(max(values) - min(values), LEAST_SPAN / 10 ** INDICATORS[indicator].decimals)
        middle, step = (min(values) + max(values)) / 2, 56 / (len(days) - 1)
        points = " ".join(f"{2 + step * day:.0f},{10 - 16 * (value - middle) / span:.1f}" for day, value in known)
        size = words.number(abs(values[-1] - values[0]), indicator)
        change = ("+" if values[-1] > values[0] else "−") + size if float(size) else ""
        return cls(points, words.number(values[-1], indicator), change, not isnan(days[-1]))
