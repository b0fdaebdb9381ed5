"""Mechanism ranges, and how limits are drawn from a plant's own readings."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import pandas as pd

from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.layout import Scope

Origin = Literal["paper", "fitted", "config", "engineer"]

ENOUGH_DAYS = 14
ENOUGH_VALUES = 200
MISFIT_SHARE = 0.15  # a range that flags more than this describes some other plant
TAIL_SHARE = 0.02
STARTUP_EXTRA_HEAT = 35  # °C: a young cell runs about 25 hot, and less evenly


@dataclass(frozen=True)
class Range:
    indicator: str
    lower: float
    upper: float
    origin: Origin
    scope: Scope = Scope()
    stage: Literal["running", "start-up"] = "running"
    since: datetime | None = None
    until: datetime | None = None
    author: str = ""
    entered_at: datetime | None = None
    id: int | None = None

    @property
    def provisional(self) -> bool:
        return self.origin in ("paper", "fitted")

    @property
    def precedence(self) -> tuple[int, int, float, int]:
        """The narrower scope wins, then the better authority, then the newer: one dated ahead is new on its date."""
        authority = ("paper", "fitted", "config", "engineer").index(self.origin)
        took_effect = max(self.entered_at, self.since or self.entered_at).timestamp() if self.entered_at else 0
        return self.scope.depth, authority, took_effect, self.id or 0


@dataclass(frozen=True)
class Proposal:
    """New limits for a range that has stopped fitting, with the share of recent values that it flags."""

    indicator: str
    lower: float
    upper: float
    flagged: float


PAPER_RANGES = {
    name: Range(name, *indicator.paper_range, origin="paper")
    for name, indicator in INDICATORS.items()
    if indicator.paper_range
}


def is_outside(values: pd.Series, lower: pd.Series | float, upper: pd.Series | float) -> pd.Series:
    return (values < lower) | (values > upper)


def is_enough(times: pd.Series) -> bool:
    return len(times) >= ENOUGH_VALUES and times.dt.floor("D").nunique() >= ENOUGH_DAYS


def fit_limits(indicator: str, values: pd.Series) -> tuple[float, float]:
    lower, upper = values.quantile([TAIL_SHARE, 1 - TAIL_SHARE]).round(INDICATORS[indicator].decimals)
    return float(lower), float(upper)
