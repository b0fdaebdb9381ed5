"""Text as databases, spreadsheets and people write it."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

BLANKS = {"", "-", "--", "---", "—", "–", "/", "\\n", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "无", "未测"}
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))
_FORMULA = re.compile(r"'*[\t\r\n ]*[=+\-@]|'*[\t\r]")


def as_text(value: Any) -> str:
    """A whole number loses the `.0` that a spreadsheet or a numeric column gave it."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value is None or value != value:
        return ""
    if isinstance(value, float | Decimal) and abs(float(value)) < 1e18 and value == int(value):
        return str(int(value))
    return str(value).translate(_INVISIBLE).strip()


def plain(value: Any) -> str:
    """For matching: in lower case, and with full-width letters and digits as ordinary ones."""
    return unicodedata.normalize("NFKC", as_text(value)).casefold().replace("−", "-")


def disarmed(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return f"'{text}" if _FORMULA.match(text) else text


def as_written(value: Any) -> str:
    """Undoes `disarmed`."""
    text = as_text(value)
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def distinct(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Codes and the values that they index. A blank has the code -1, and so finds the None at the end."""
    codes, found = pd.factorize(values.to_numpy() if values.dtype == object else values)
    return codes, [*found.tolist(), None]


def read_each(values: pd.Series, read: Callable[[Any], str | None]) -> pd.Series:
    """Reads each distinct value once: a column repeats few."""
    codes, found = distinct(values)
    return pd.Series(pd.Categorical(pd.array([read(value) for value in found], dtype="str"))[codes], values.index)
