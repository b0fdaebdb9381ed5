"""An operator's judgment of a cell, and the reading that it is about."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import pandas as pd

from cellwatch.plant.calendar import Calendar
from cellwatch.plant.states import State

MAX_NAME_LENGTH = 64  # of a cell or an operator
MAX_NOTE_LENGTH = 500
POSSIBLE_SUPERHEAT = (-20, 100)  # °C


@dataclass(frozen=True)
class Label:
    cell: str
    time: datetime
    label: State | None  # None withdraws this operator's label for the cell and time
    operator: str
    note: str = ""
    superheat: float | None = None
    origin: Literal["page", "api", "import"] = "page"
    entered_by: str = ""  # the account, which at a shared terminal is not the operator
    confirmed_by: str = ""  # an engineer, whose word overrides cleaning
    request_key: str | None = None  # the same key twice stores one label


def nearest_readings(candidates: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    """Of (`id`, `time`, `reading_time`) pairs, each label's reading: the nearest of its shift, else of its day."""
    pairs = candidates[calendar.day_starts(candidates["time"]) == calendar.day_starts(candidates["reading_time"])]
    ranked = pairs.assign(
        other_shift=calendar.shift_starts(pairs["time"]) != calendar.shift_starts(pairs["reading_time"]),
        distance=(pairs["time"] - pairs["reading_time"]).abs(),
    ).sort_values(["id", "other_shift", "distance", "reading_time"])
    return ranked.drop_duplicates("id")[["id", "reading_time"]]
