"""Times: native, text, yyyymmdd, epoch or Excel's day numbers; with an offset, on a wall clock, or only a date."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from cellwatch.errors import CellwatchError
from cellwatch.plant.calendar import Calendar
from cellwatch.sources.text import as_text, distinct, plain

EARLIEST, LATEST = datetime(1990, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)  # outside are placeholders
EXCEL_EPOCH = datetime(1899, 12, 30)
EXCEL_DAYS = (32874, 73051)  # 1990 to 2100
EPOCH_SCALES = (1, 10**3, 10**6, 10**9)
EPOCH_SECONDS = (EARLIEST.timestamp(), LATEST.timestamp())
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

_CLOCK = re.compile(
    r"(?P<before>上午|下午)?\s*(?<!\d)(?P<hour>\d{1,2})(?:[:时点](?P<minute>\d\d?)?|(?= ?[ap]\.?m))"
    r"(?:[:分](?:(?P<second>\d\d?)(?:[.,]\d+)?秒?)?)?\s*(?P<after>[ap])?(?:\.?m\.?)?"
    r"\s*(?P<utc>z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?:星期|周)[一二三四五六日天]")
_DAY = re.compile(r"(\d{1,4}|[a-z]{3,9})[-/.,年 ]+(\d{1,2}|[a-z]{3,9})[-/.,月 ]+(\d{1,4})[日号.]?")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)?")


@dataclass(frozen=True)
class Clock:
    """How one source writes its times."""

    calendar: Calendar
    zone: ZoneInfo | None = None  # of times without an offset, if not the plant's
    date_order: str | None = None
    dates_only: bool = False  # 00:00 is only how the column's type holds a date

    def read(self, values: pd.Series) -> pd.Series:
        """In UTC; NaT where a value is no time. A date alone is the start of that production day."""
        codes, found = distinct(_without_folds(values))
        moments = _in_one_order(found, self.date_order)
        return pd.Series(self._instants(moments).array.take(codes), values.index)

    def _instants(self, moments: list[date | None]) -> pd.Series:
        seconds, kinds = np.array([_seconds_and_kind(moment) for moment in moments], dtype=float).T
        seconds[(seconds < EPOCH_SECONDS[0]) | (seconds >= EPOCH_SECONDS[1])] = np.nan
        wall = pd.Series(np.floor(seconds).astype("datetime64[s]"))
        is_date = (kinds == _DATE) | (self.dates_only & (kinds == _WALL))
        opening = timedelta(hours=self.calendar.shifts[0].hour, minutes=self.calendar.shifts[0].minute)
        instants = wall.dt.tz_localize("UTC")
        if (on_wall := (kinds == _WALL) & ~is_date).any():
            instants[on_wall] = Calendar(self.zone or self.calendar.zone, self.calendar.shifts).to_utc(wall[on_wall])
        if is_date.any():
            instants[is_date] = self.calendar.to_utc(wall[is_date].dt.floor("D") + opening)
        return instants


def read_moment(value: Any, order: str | None = None) -> date | None:
    """A date or a datetime. Without an `order`, none for a date such as 01/02/2024."""
    if isinstance(value, date):
        return value
    try:
        if isinstance(value, int | float | Decimal):
            return _from_number(value)
        if isinstance(value, str) and value[4:5] == "-":
            with suppress(ValueError):
                return date.fromisoformat(value) if len(value) == 10 else _from_iso(value)
        return _from_text(plain(value).lstrip("'"), order)
    except (ValueError, ArithmeticError):
        return None


def _from_iso(text: str) -> datetime:
    if text[10:11] not in (" ", "T"):  # Python takes any character there
        raise ValueError(text)
    return datetime.fromisoformat(text)


def _from_number(number: Any) -> date | None:
    if 19_000_000 < number < 22_000_000:
        return date.fromisoformat(as_text(number))
    if 199_000_000_000 < number < 220_000_000_000 or 19_900_000_000_000 < number < 22_000_000_000_000:
        return datetime.fromisoformat(f"{as_text(number)[:8]}T{as_text(number)[8:]}")
    if EXCEL_DAYS[0] <= number < EXCEL_DAYS[1]:
        moment = EXCEL_EPOCH + timedelta(seconds=round(float(number) * 86400))
        return moment.date() if number == int(number) else moment
    for scale in EPOCH_SCALES:
        if EPOCH_SECONDS[0] <= (seconds := int(number) // scale) < EPOCH_SECONDS[1]:
            return datetime.fromtimestamp(seconds, UTC)
    return None


def _from_text(text: str, order: str | None) -> date | None:
    if len(text) > 60:
        return None
    if _DIGITS.fullmatch(text):
        return _from_number(Decimal(text.replace(",", ".")))
    if re.fullmatch(r"\d{8}[t ]\d{4,6}(z|[+-][\d:]+)?", text):
        return datetime.fromisoformat(text.upper())
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _WEEKDAY.sub("", text))
    clock = _CLOCK.search(text)
    day = _day(re.sub(r"((?<=\d)t| at)$", "", text[: clock.start() if clock else None].strip(" ,()")), order)
    return _at(day, clock) if day and clock else day


def _day(text: str, order: str | None) -> date | None:
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    if not (parts := _DAY.fullmatch(text)):
        return None
    first, second, third = parts.groups()
    if (len(first) == 4 and first.isdigit()) or "年" in text:
        order = "ymd"
    elif first.isalpha() or second.isalpha():
        order = "mdy" if first.isalpha() else "dmy"
    if not order:
        return None
    named = dict(zip(order, (first, second, third), strict=True))
    if len(named["y"]) not in (2, 4):
        return None
    year = int(named["y"]) if len(named["y"]) == 4 else _recent_year(int(named["y"]))
    month = [name.startswith(named["m"]) for name in MONTHS].index(True) + 1 if named["m"].isalpha() else named["m"]
    return date(year, int(month), int(named["d"])) if year >= EARLIEST.year else None


def _recent_year(two_digits: int) -> int:
    return 2000 + two_digits - (100 if 2000 + two_digits > date.today().year + 1 else 0)


def _at(day: date, clock: re.Match[str]) -> datetime | None:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if (half := clock["before"] or clock["after"]) and hour <= 12:
        hour = hour % 12 + 12 * (half in ("下午", "p"))
    if minute > 59 or second > 59 or (hour, minute, second) > (24, 0, 0):
        return None
    moment = datetime(day.year, day.month, day.day) + timedelta(hours=hour, minutes=minute, seconds=second)
    if not clock["utc"] and not clock["sign"]:
        return moment
    offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    return moment.replace(tzinfo=UTC) + (offset if clock["sign"] == "-" else -offset)


def _in_one_order(values: list[Any], given: str | None) -> list[date | None]:
    """Dates such as 01/02/2024 are read in the given order, or else in the only one that fits them all."""
    moments = [read_moment(value) for value in values]
    doubtful = [value for value, moment in zip(values, moments, strict=True) if not moment and isinstance(value, str)]
    by_order = {
        order: {text: moment for text in doubtful if (moment := read_moment(text, order))}
        for order in ("dmy", "mdy", "ymd")
    }
    chosen = _choose(by_order, given)
    return [moment or chosen.get(value) for value, moment in zip(values, moments, strict=True)]


def _choose(by_order: dict[str, dict[str, date]], given: str | None) -> dict[str, date]:
    texts = list(dict.fromkeys(text for read in by_order.values() for text in read))
    is_dotted = all(re.match(r"\s*\d+\.\s?\d+\.\s?\d{4}", text) for text in texts)  # nobody writes month.day.year
    best = by_order[given or max(by_order, key=lambda order: len(by_order[order]))]
    mistyped = by_order["ymd"].keys() - by_order["dmy"].keys() - by_order["mdy"].keys() if best else set()
    if misfits := [text for text in texts if text not in best and text not in mistyped]:
        raise CellwatchError(
            "The date %(value)s does not fit the order of day and month in the other dates, or in the setting "
            "date_order. Correct the date, or the setting.",
            value=misfits[0],
        )
    rivals = [] if given or is_dotted else [read for read in by_order.values() if len(read) == len(best)]
    if unsure := [text for text in best for read in rivals if read.get(text) != best[text]]:
        raise CellwatchError(
            "The date %(value)s can be read in more than one way. Set date_order (--date-order) to dmy if the day "
            "comes first, to mdy if the month does, or to ymd.",
            value=unsure[0],
        )
    return best


_UTC, _WALL, _DATE = range(3)
_WALL_EPOCH = datetime(1970, 1, 1)


def _seconds_and_kind(moment: date | None) -> tuple[float, int]:
    if moment is None:
        return np.nan, _UTC
    if not isinstance(moment, datetime):
        return (moment - _WALL_EPOCH.date()).total_seconds(), _DATE
    return (moment.timestamp(), _UTC) if moment.tzinfo else ((moment - _WALL_EPOCH).total_seconds(), _WALL)


def _without_folds(values: pd.Series) -> pd.Series:
    """Python holds the two 02:30s of an autumn night to be equal, if they are in one zone."""
    first = next((value for value in values.to_numpy() if value is not None), None) if values.dtype == object else None
    if not isinstance(getattr(first, "tzinfo", None), ZoneInfo):
        return values
    return pd.Series([value and value.timestamp() for value in values], values.index, dtype=object)
