"""Telling a wrong unit or column from the values that it gives."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cellwatch.plant.indicators import INDICATORS, Indicator

SAMPLE_VALUES = 5000


def measured(chunks: Sequence[pd.DataFrame], name: str) -> np.ndarray:
    """Some of an indicator's values as parsed, without the blanks and zeros that say nothing of its unit."""
    columns = [chunk[name].to_numpy() for chunk in chunks if name in chunk] or [np.empty(0)]
    values = np.concatenate([column[:SAMPLE_VALUES] for column in columns])
    return values[~np.isnan(values) & (values != 0)]


def share_possible(values: np.ndarray, indicator: Indicator) -> float:
    least, most = indicator.possible
    return float(((values >= least) & (values <= most)).mean()) if len(values) else 1.0


def better_unit(values: np.ndarray, indicator: Indicator, unit: str | None = None) -> str | None:
    """The unit in which most values are possible, if they are not in `unit`, from which they were converted."""
    if share_possible(values, indicator) >= 0.5:
        return None
    as_given = values / indicator.factors[unit or indicator.unit]
    fitting = (name for name, factor in indicator.factors.items() if share_possible(as_given * factor, indicator) > 0.5)
    return next(fitting, None)


def unit_advice(chunks: Sequence[pd.DataFrame], units: Mapping[str, str]) -> dict[str, str]:
    """A sentence for each indicator of a historian that is mostly impossible."""
    advice = {}
    for name, indicator in INDICATORS.items():
        if share_possible(values := measured(chunks, name), indicator) < 0.5:
            unit, (least, most) = better_unit(values, indicator, units.get(name)), indicator.possible
            cure = (
                "Is it the right column?" if unit is None else f'Its unit seems to be: units = {{ {name} = "{unit}" }}.'
            )
            typical = f"{np.median(values):g} {indicator.unit}".strip()
            advice[name] = f"Most values of {name} are impossible (about {typical}, not {least:g} to {most:g}). {cure}"
    return advice
