"""Telling what a source is like, such as its units, from the values that it gives."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from cellwatch.language.messages import Message, joined
from cellwatch.plant.calendar import Calendar
from cellwatch.plant.indicators import INDICATORS, Indicator

SAMPLE_VALUES = 5000
LEAST_LIKELY_MILLIVOLTS = 0.2
FREQUENT = timedelta(hours=2)  # closer samples than this are not readings of a day or a shift


def measured(chunks: Sequence[pd.DataFrame], name: str) -> np.ndarray:
    """Some of an indicator's values as parsed, without the blanks and zeros that say nothing of its unit."""
    columns = [chunk[name].to_numpy() for chunk in chunks if name in chunk] or [np.empty(0)]
    values = np.concatenate([column[:SAMPLE_VALUES] for column in columns])
    return values[~np.isnan(values) & (values != 0)]


def is_misread(values: np.ndarray, indicator: Indicator) -> bool:
    """Most are impossible, or are the thousandths that millivolts become when they are kept in volts."""
    least, most = indicator.possible
    likely = (values >= (LEAST_LIKELY_MILLIVOLTS if indicator.unit == "mV" else least)) & (values <= most)
    return len(values) > 0 and likely.mean() < 0.5


def better_unit(values: np.ndarray, indicator: Indicator, unit: str | None = None) -> str | None:
    """The unit in which most values are possible, if they are not in `unit`, from which they were converted."""
    if not is_misread(values, indicator):
        return None
    as_given = values / indicator.factors[unit or indicator.unit]
    fitting = (name for name, factor in indicator.factors.items() if not is_misread(as_given * factor, indicator))
    return next(fitting, None)


def unit_advice(chunks: Sequence[pd.DataFrame], units: Mapping[str, str]) -> dict[str, str]:
    """A sentence for each indicator of a historian that is mostly impossible."""
    advice: dict[str, str] = {}
    for name, indicator in INDICATORS.items():
        if is_misread(values := measured(chunks, name), indicator):
            typical = f"{np.median(values):g} {indicator.unit}".strip()
            fault = Message("Most values of %(name)s are about %(usual)s, which no cell has.", name=name, usual=typical)
            advice[name] = joined([fault, _cure(name, better_unit(values, indicator, units.get(name)))])
    return advice


def _cure(name: str, unit: str | None) -> Message:
    if unit is None:
        return Message("Is it the right column?")
    return Message('Try units = { %(name)s = "%(unit)s" }.', name=name, unit=unit)


def usual_interval(keys: pd.DataFrame) -> timedelta | None:
    in_order = keys[["cell", "time"]].drop_duplicates().sort_values("time")
    interval = in_order.groupby("cell", observed=True)["time"].diff().median()
    return None if pd.isna(interval) else interval


def is_frequent(keys: pd.DataFrame) -> bool:
    return (usual_interval(keys) or timedelta.max) <= FREQUENT


def is_all_midnight(times: pd.Series, calendar: Calendar) -> bool:
    wall = calendar.to_wall(times)
    return bool((wall == wall.dt.floor("D")).all())


def are_apart(tables: Sequence[pd.Series], calendar: Calendar) -> bool:
    """Whether some table's times are mostly at other hours than the first one's, so that their rows never merge."""
    clocks = [calendar.to_wall(times).dt.time for times in tables]
    return any(max(clock.isin(clocks[0]).mean(), clocks[0].isin(clock).mean()) < 0.5 for clock in clocks)
