"""A sheet's table: the known columns under its header, without blank rows and totals."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from cellwatch.errors import CellwatchError
from cellwatch.sources.headers import KEY_FIELDS, Header, find_header
from cellwatch.sources.names import recognise, squeezed, stage_named
from cellwatch.sources.sheets import HEAD_ROWS, Row, Sheet
from cellwatch.sources.text import as_text, distinct, plain
from cellwatch.sources.times import read_moment

CHUNK_ROWS = 50_000

_TOTAL = re.compile(
    r"(grand|sub)?(totals?|sum|summe|gesamt|average|avg|mean|median|max|maximum|min|minimum|count)"
    r"|.*(totals?|average|合计|总计|小计|汇总|平均值?|均值|最大值?|最小值?)"
)
_DATE_IN_TITLE = re.compile(r"(?<!\d)(?:\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?|20\d{6}|\d\d?\.\d\d?\.20\d\d)(?!\d)")
_TIME_OF_DAY = re.compile(r"(上午|下午)? ?\d\d?([:时点][\d:分秒.]*)? ?([ap]\.?m\.?)? ?(z|utc|[+-][\d:]+)?")


@dataclass(frozen=True)
class Table:
    sheet: str
    header: Header
    raw: pd.DataFrame  # by line, with a column per field
    overlong: pd.Series  # by line, what stood beyond the header's last column
    totals: list[int]  # the lines that are sums, titles, or the header again
    title_date: date | None = None  # of all rows, if they have none of their own


def read_table(sheet: Sheet, kind: str, named: Mapping[str, str], day: date | None, file_name: str) -> Table | None:
    """None if the sheet has no header for this kind. `day` is for a report whose rows have no date."""
    head = list(islice(sheet.rows, HEAD_ROWS))
    if not (header := find_header([row for _, row in head], kind, named)):
        return None
    overlong: dict[int, str] = {}
    raw = _known_columns(_filled(chain(head[header.end :], sheet.rows), header, not sheet.name, overlong), header)
    is_header = _where(raw["cell"], lambda value: _is_title(value, "cell", header))
    _refuse_other_tables(raw[is_header], header, [row for _, row in head[: header.end]])
    is_total = is_header | _is_total(raw)
    raw, totals = raw[~is_total], raw.index[is_total].tolist()
    if is_dated := _has_dates(raw):
        times = joined_times(raw)
    else:
        is_prose = _is_prose(raw)
        prose, raw = raw[is_prose], raw[~is_prose]
        totals = sorted([*totals, *prose.index])
        between = prose[prose.index < max(raw.index, default=0)].to_numpy().ravel()
        titles = [sheet.name, *(value for _, row in head[: header.end] for value in row), *between]
        day = day or _only_date(_dates_in(titles) or _dates_in([file_name]), raw)
        times = joined_times(raw.assign(date=day))
    raw = raw.assign(time=times).drop(columns="date", errors="ignore")
    return Table(sheet.name, header, raw, pd.Series(overlong, dtype=object), totals, None if is_dated else day)


def _filled(rows: Iterator[Row], header: Header, is_text: bool, overlong: dict[int, str]) -> Iterator[Row]:
    """In CSV, a value beyond the header means that a stray delimiter has shifted the row."""
    width = len(header.titles)
    for line, row in rows:
        if len(row) != width:
            if is_text and (beyond := "".join(row[width:]).strip()):
                overlong[line] = beyond
            row = (row + [""] * width)[:width]
        if any(row):
            yield line, row


def _known_columns(rows: Iterator[Row], header: Header) -> pd.DataFrame:
    """As categories: millions of rows repeat few values."""
    lines, parts = [np.empty(0, int)], {field: [_categories(np.empty(0, object))] for field in header.places}
    while chunk := list(islice(rows, CHUNK_ROWS)):
        lines.append(np.array([line for line, _ in chunk]))
        for field, at in header.places.items():
            parts[field].append(_categories(np.array([row[at] for _, row in chunk], dtype=object)))
    raw = pd.DataFrame({field: union_categoricals(parts[field]) for field in parts}, index=np.concatenate(lines))
    return raw[np.logical_or.reduce([_where(raw[field], as_text) for field in raw])]


def _categories(values: np.ndarray) -> pd.Categorical:
    codes, found = pd.factorize(values)
    return pd.Categorical.from_codes(codes, pd.Index(found, dtype=object))


def _where(values: pd.Series, holds: Any) -> np.ndarray:
    codes, found = distinct(values)
    return np.array([bool(holds(value)) for value in found])[codes]


def _is_title(value: Any, field: str, header: Header) -> bool:
    title = header.titles[header.places[field]]
    known = recognise(title)
    return squeezed(value) == squeezed(title) or (known is not None and recognise(value) == known)


def _refuse_other_tables(repeats: pd.DataFrame, header: Header, top: list[list[Any]]) -> None:
    """Rows under a header with the same cell and time, but other columns, would pass for rows of the first."""
    above = {(at, squeezed(value)) for row in top for at, value in enumerate(row)}
    for line, titles in repeats.drop_duplicates().iterrows():
        changed = {
            field
            for field, at in header.places.items()
            if (title := squeezed(titles[field])) and (at, title) not in above
            if not _is_title(titles[field], field, header)
        }
        if changed and changed.isdisjoint(KEY_FIELDS):
            raise CellwatchError(
                "Line %(line)s begins a table with other columns. Give it a file or a sheet of its own.", line=line
            )


def _is_total(raw: pd.DataFrame) -> np.ndarray:
    keys = [raw[field] for field in KEY_FIELDS if field in raw]
    sums = [_where(key, lambda value: isinstance(value, str) and _TOTAL.fullmatch(squeezed(value))) for key in keys]
    return np.logical_or.reduce(sums)


def _has_dates(raw: pd.DataFrame) -> bool:
    if "date" in raw or raw.empty:
        return True
    return "time" in raw and not all(time_of_day(value) or not as_text(value) for value in raw["time"].unique())


def _is_prose(raw: pd.DataFrame) -> np.ndarray:
    """Where rows have no date to tell them by, a title or a signature would pass for a cell."""
    is_cell = _where(raw["cell"], lambda value: re.fullmatch(r"[^\s:]*\d[^\s:]*", plain(value)))
    values = [_where(raw[field], _is_a_value) for field in raw if field not in KEY_FIELDS]
    return ~np.logical_or.reduce([is_cell, *values])


def _is_a_value(value: Any) -> bool:
    return bool(re.match(r"[-+']?[.,]?\d|[hfl]$", plain(value)) or stage_named(value))


def _dates_in(titles: list[Any]) -> set[date | None]:
    found = (text for title in titles for text in _DATE_IN_TITLE.findall(plain(title)))
    return {read_moment(text.replace(" ", ""), "dmy") for text in found}


def _only_date(days: set[date | None], raw: pd.DataFrame) -> date:
    """A daily report has its date in the title. If a cell comes twice, though, there is a column that we missed."""
    keys = raw.loc[_where(raw["cell"], as_text), [field for field in ("cell", "time") if field in raw]]
    if len(days) != 1 or not (day := days.pop()) or keys.duplicated().mean() > 0.1:
        raise CellwatchError(
            "No column is called time or date (日期), and no title gives one date for all rows. Rename the column, "
            "or give the report's date (--date)."
        )
    return day


def joined_times(raw: pd.DataFrame) -> pd.Series:
    """The date and the time of day may have a column each."""
    if "date" not in raw or "time" not in raw:
        return raw["time" if "time" in raw else "date"] if len(raw) else pd.Series(dtype=object)
    (day_codes, days), (time_codes, times) = distinct(raw["date"]), distinct(raw["time"])
    codes, pairs = pd.factorize(day_codes % len(days) * len(times) + time_codes % len(times))
    joined = [_joined(days[pair // len(times)], times[pair % len(times)]) for pair in pairs]
    return pd.Series(np.array(joined, dtype=object)[codes], raw.index, dtype=object)


def _joined(day: Any, clock: Any) -> Any:
    if not (hour := time_of_day(clock)):
        return clock if re.search(r"\d", as_text(clock)) else day
    moment = read_moment(day)
    return f"{moment:%Y-%m-%d} {hour}" if moment else f"{as_text(day)} {hour}"


def time_of_day(value: Any) -> str | None:
    if isinstance(value, float) and 0 <= value < 1:
        value = timedelta(seconds=round(value * 86400))
    if isinstance(value, datetime) and value.year <= 1900:  # how some programs hold a time without a date
        value = value.time()
    if isinstance(value, time | timedelta):
        return str(value).replace("1 day, 0:", "24:")
    text = re.sub(r"^(\d\d?)([0-5]\d)$", r"\1:\2", plain(value))  # 0630
    return (f"{text}:00" if text.isdigit() else text) if _TIME_OF_DAY.fullmatch(text) else None
