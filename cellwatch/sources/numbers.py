"""Numbers, also when they are text with a decimal comma, a thousands mark or a unit."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cellwatch.plant.indicators import Indicator
from cellwatch.sources.names import unit_named
from cellwatch.sources.text import BLANKS, distinct, plain

UNREADABLE = -np.inf
AMBIGUOUS = np.inf
CONVERTED_DECIMALS = 9  # 23.3 cm is 233 mm, and not a hair outside a limit

_NUMBER = re.compile(r"'?(?P<digits>[-+]?[\d.,' ’]*\d[.,]?(?:e[-+]?\d+)?) ?(?P<unit>[^\d]*)")
_SIMPLE = re.compile(r"\d+(?:\.(?:\d\d?|\d{4,}))?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234
_GROUPED = re.compile(r"[-+]?\d{1,3}(?P<mark>[.,' ’])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?")


def read_numbers(values: pd.Series, indicator: Indicator, unit: str | None, decimal_mark: str | None) -> np.ndarray:
    """In the indicator's own unit. A blank is NaN; other values that are no number are UNREADABLE or AMBIGUOUS."""
    factor = indicator.factors[unit or indicator.unit]
    if decimal_mark != "," and (numbers := _as_they_are(values)) is not None:
        return numbers if factor == 1 else (numbers * factor).round(CONVERTED_DECIMALS)
    codes, found = distinct(values)
    return np.array([_read(value, indicator, factor, decimal_mark) for value in found])[codes]


def decimal_mark_of(columns: Iterable[pd.Series]) -> str | None:
    """The mark that a file uses wherever there is no doubt, if it keeps to one."""
    texts = (plain(value) for column in columns for value in column.unique() if isinstance(value, str))
    marks = {found[1] for text in texts if (found := re.search(r"\d([.,])(?:\d{1,2}|\d{4,})$", text))}
    return marks.pop() if len(marks) == 1 else None


def _as_they_are(values: pd.Series) -> np.ndarray | None:
    try:
        numbers = values.to_numpy().astype(float) if values.dtype == object else None
    except (ValueError, TypeError):
        return None
    return None if numbers is None or np.isinf(numbers).any() else numbers


def _read(value: Any, indicator: Indicator, factor: float, decimal_mark: str | None) -> float:
    if isinstance(value, float) or (isinstance(value, str) and _SIMPLE.fullmatch(value)):
        return _converted(value, factor)
    if (text := plain(value)) in BLANKS:
        return np.nan
    if not (parts := _NUMBER.fullmatch(text)):
        return UNREADABLE
    if parts["unit"]:
        if (unit := unit_named(parts["unit"], indicator)) is None:
            return UNREADABLE
        factor = indicator.factors[unit]
    digits = parts["digits"].strip()
    if isinstance(value, str) and _EITHER.fullmatch(digits):
        return _fraction_or_thousands(digits, indicator, factor, decimal_mark)
    if isinstance(value, str) and (grouped := _GROUPED.fullmatch(digits)) and not digits.startswith("0"):
        digits = digits.replace(grouped["mark"], "")
    return _converted(digits.replace(",", "."), factor)


def _fraction_or_thousands(digits: str, indicator: Indicator, factor: float, decimal_mark: str | None) -> float:
    mark, (least, most) = digits[-4], indicator.possible
    fraction, thousands = _converted(digits.replace(",", "."), factor), _converted(digits.replace(mark, ""), factor)
    if mark == decimal_mark or (mark == "." and not decimal_mark) or not least <= thousands <= most:
        return fraction
    is_count = indicator.name.endswith("_count")
    return thousands if decimal_mark or not least <= fraction <= most or (is_count and fraction % 1) else AMBIGUOUS


def _converted(digits: str | float, factor: float) -> float:
    try:
        number = float(digits) if factor == 1 else round(float(digits) * factor, CONVERTED_DECIMALS)
    except ValueError:
        return UNREADABLE
    return number if np.isfinite(number) else UNREADABLE
