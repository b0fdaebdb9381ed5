"""Rows and values that are set aside, each with its reason."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cellwatch.language import N_
from cellwatch.plant.calendar import Calendar
from cellwatch.sources.text import as_text

REASONS = {
    "zero": N_("0 means that it was not measured"),
    "impossible": N_("no cell can have this value"),
    "not_a_number": N_("not a number"),
    "ambiguous_number": N_("the comma may mark decimals or thousands"),
    "bad_quality": N_("the historian marks its quality as bad"),
    "unknown_stage": N_("not a known life stage"),
    "repeated": N_("another row has the same cell and time, and wins"),
    "early": N_("more than a day ahead; it waits until it is due"),
    "no_cell": N_("no cell, or a name that is too long"),
    "no_time": N_("no time, or not a readable one"),
    "extra_values": N_("more values than the header has columns"),
    "not_a_label": N_("a label is H, F or L"),
    "future_label": N_("a label cannot be in the future"),
    "too_long": N_("the text is too long"),
}
LISTED_PER_DAY = {"zero": 5, "bad_quality": 20}  # routine in many plants, and all alike
OTHERS_LISTED_PER_DAY = 500
LONGEST_VALUE = 200


class Aside:
    """Collects entries of `cell`, `time`, `field`, `reason` and `value`, under the index of their rows."""

    def __init__(self) -> None:
        self._parts: list[pd.DataFrame] = []

    def add(self, rows: pd.DataFrame, which: Any, reason: str, field: str = "", values: Any = "") -> None:
        """`values` has one for each of `rows`, or is one text for all."""
        if (which := np.asarray(which)).any():
            shown = values if isinstance(values, str) else np.asarray(values)[which].astype(object)
            entries = rows.loc[which, ["cell", "time"]].astype({"cell": "str"})
            self._parts.append(entries.assign(field=field, reason=reason, value=shown))

    def add_rows(self, rows: pd.DataFrame, fields: Iterable[str], reason: str) -> None:
        """Whole rows, which show what they held."""
        values = rows[list(fields)].to_dict("records")
        shown = [", ".join(f"{name} {text}" for name in row if (text := as_text(row[name]))) for row in values]
        self.add(rows, np.ones(len(rows), dtype=bool), reason, values=np.array(shown, dtype=object))

    def entries(self) -> pd.DataFrame:
        if self._parts:
            return pd.concat(self._parts).fillna({"cell": ""})
        texts = {name: pd.Series(dtype="str") for name in ("cell", "field", "reason", "value")}
        return pd.DataFrame({"time": pd.Series(dtype="datetime64[s, UTC]"), **texts})


def listed(entries: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    """The first entries of each day and kind. The last of them `stands_for` the rest, so that counts stay exact."""
    if entries.empty:
        return entries.assign(stands_for=0)
    entries = entries.sort_values(["time", "cell"], ignore_index=True)
    kinds = entries.groupby([calendar.day_starts(entries["time"]), "field", "reason"], dropna=False)["cell"]
    place, size = kinds.cumcount() + 1, kinds.transform("size")
    most = entries["reason"].map(LISTED_PER_DAY).fillna(OTHERS_LISTED_PER_DAY)
    kept = entries.assign(stands_for=np.where(place == most, size - place + 1, 1))[place <= most]
    return kept.assign(value=pd.array([shortened(value) for value in kept["value"]], dtype="str"))


def shortened(value: Any) -> str:
    return as_text(value)[:LONGEST_VALUE]
