"""The one way from any source's rows to readings: `parse` each chunk, then `settle` whole cells."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from cellwatch.plant.calendar import Calendar
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.labels import MAX_NAME_LENGTH
from cellwatch.sources.aside import Aside
from cellwatch.sources.names import stage_named
from cellwatch.sources.numbers import AMBIGUOUS, CONVERTED_DECIMALS, UNREADABLE, read_numbers
from cellwatch.sources.text import BLANKS, as_text, as_written, plain, read_each
from cellwatch.sources.times import Clock

KEY = ["cell", "time"]
MOST_AHEAD = timedelta(days=1)
BATCH_ROWS = 100_000  # bounds memory, and how long a write keeps labels waiting

# A cell's number, as a spreadsheet or a Chinese keyboard leaves it: '0101, 1101.0, 1,101 or 1.101E+03.
_NUMBERED = re.compile(r"'?\d+|\d{3,}[.,]00?|[1-9]\d?[, ]\d{3}|\d\.\d+e\+\d\d?")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|##+")


@dataclass(frozen=True)
class Conventions:
    """How one source writes things."""

    clock: Clock
    units: Mapping[str, str] = field(default_factory=dict)
    stages: Mapping[str, str] = field(default_factory=dict)
    decimal_mark: str | None = None


def parse_keys(raw: pd.DataFrame, clock: Clock, aside: Aside) -> pd.DataFrame:
    """`cell` and `time` of the rows that have both."""
    keys = pd.DataFrame({"cell": read_each(raw["cell"], _cell_name), "time": clock.read(raw["time"])})
    no_time, no_cell = keys["time"].isna(), keys["cell"].isna()
    aside.add(keys, no_time, "no_time", values=raw["time"])
    aside.add(keys, no_cell & ~no_time, "no_cell", values=raw["cell"])
    return keys[~no_time & ~no_cell]


def parse_values(raw: pd.DataFrame, keys: pd.DataFrame, conventions: Conventions, aside: Aside) -> pd.DataFrame:
    """`keys` with their indicators and stage, and with the columns `rank...`, which decide between repeated rows."""
    raw = raw if len(raw) == len(keys) else raw.loc[keys.index]
    columns = {name: raw[name].infer_objects() for name in raw if name.startswith("rank")}
    for name in filter(raw.__contains__, INDICATORS):
        numbers = read_numbers(raw[name], INDICATORS[name], conventions.units.get(name), conventions.decimal_mark)
        aside.add(keys, numbers == UNREADABLE, "not_a_number", name, raw[name])
        aside.add(keys, numbers == AMBIGUOUS, "ambiguous_number", name, raw[name])
        columns[name] = np.where(np.isinf(numbers), np.nan, numbers)
    if "stage" in raw:
        columns["stage"] = _stages(raw["stage"], keys, conventions.stages, aside)
    return pd.DataFrame({**keys, **columns}, index=keys.index)


def by_cells(chunks: Sequence[pd.DataFrame]) -> Iterator[list[str]]:
    """Groups of cells, in order, that have about BATCH_ROWS rows in `chunks`."""
    if chunks:
        counts = pd.concat([chunk["cell"].value_counts().rename(index=str) for chunk in chunks]).groupby(level=0).sum()
        counts = counts[counts > 0]
        yield from (group.index.tolist() for _, group in counts.groupby(counts.cumsum() // BATCH_ROWS))


def of_cells(chunks: Sequence[pd.DataFrame], cells: list[str]) -> pd.DataFrame:
    parts = [chunk[chunk["cell"].isin(cells)] for chunk in chunks]
    return pd.concat([part.assign(cell=part["cell"].cat.set_categories(cells)) for part in parts])


def settle(samples: pd.DataFrame, aside: Aside) -> pd.DataFrame:
    """One row per cell and time, in that order, with only what can be a measurement."""
    rows = _without_repeats(samples, aside)
    return rows.assign(**{name: _possible(rows, name, aside) for name in INDICATORS if name in rows})


def is_early(rows: pd.DataFrame, now: datetime, aside: Aside) -> pd.Series:
    early = rows["time"] > now + MOST_AHEAD
    aside.add_rows(rows[early], value_fields(rows), "early")
    return early


def gather(rows: pd.DataFrame, starts: pd.Series, rules: Mapping[str, str]) -> pd.DataFrame:
    """One row per cell and period, from settled `rows` and the `starts` of their periods."""
    periods, gathered = rows.assign(time=starts).groupby(KEY, observed=True), {}
    for name in value_fields(rows):
        rule = rules.get(name, INDICATORS[name].gathering) if name in INDICATORS else "last"
        values = periods[name].sum(min_count=1) if rule == "sum" else periods[name].agg(rule)
        gathered[name] = values.round(CONVERTED_DECIMALS) if rule in ("sum", "mean") else values
    return pd.DataFrame(gathered).reset_index()


def period_starts(times: pd.Series, period: str, calendar: Calendar) -> pd.Series:
    return calendar.day_starts(times) if period == "day" else calendar.shift_starts(times)


def value_fields(rows: pd.DataFrame) -> list[str]:
    return [name for name in (*INDICATORS, "stage") if name in rows]


def _cell_name(value: Any) -> str | None:
    name = as_written(value)
    if _NUMBERED.fullmatch(number := plain(name)):
        name = as_text(float(number)) if "e" in number else re.sub(r"[.,]00?$|[', ]", "", number)
    is_missing = name.casefold() in BLANKS or _SPREADSHEET_ERROR.fullmatch(name)
    return None if is_missing or len(name) > MAX_NAME_LENGTH else name


def _stages(words: pd.Series, keys: pd.DataFrame, own: Mapping[str, str], aside: Aside) -> pd.Series:
    known = {plain(word): stage for word, stage in own.items()}
    stages = read_each(words, lambda word: known.get(plain(word)) or stage_named(word) or _unless_blank(word))
    aside.add(keys, stages == "?", "unknown_stage", "stage", words)
    return stages.astype("str").where(stages != "?")


def _unless_blank(word: Any) -> str | None:
    return None if plain(word) in BLANKS else "?"


def _without_repeats(samples: pd.DataFrame, aside: Aside) -> pd.DataFrame:
    """The highest rank wins; then the fuller row, then the greater values, so that row order never matters."""
    cells, times = samples["cell"].cat.codes.to_numpy("int64"), samples["time"].array.asi8
    keys = cells << 34 | times  # seconds up to LATEST fit in 34 bits
    order = np.argsort(keys, kind="stable")
    same = keys[order][1:] == keys[order][:-1]
    fields, ranks = value_fields(samples), [name for name in samples if name.startswith("rank")]
    if same.any():
        repeated = np.append(same, False) | np.append(False, same)
        rivals = samples.iloc[order[repeated]].reset_index(drop=True)
        rivals = rivals.assign(key=keys[order[repeated]], filled=rivals[fields].notna().sum(axis="columns"))
        ranked = rivals.sort_values(["key", *ranks, "filled", *fields], na_position="first")
        order[repeated] = order[repeated][ranked.index]
        aside.add_rows(samples.iloc[order[:-1][same]], fields, "repeated")
        order = order[np.append(~same, True)]
    return samples[[*KEY, *fields]].iloc[order]


def _possible(rows: pd.DataFrame, name: str, aside: Aside) -> np.ndarray:
    values, (least, most) = rows[name].to_numpy(), INDICATORS[name].possible
    impossible = (values < least) | (values > most)
    aside.add(rows, impossible & (values == 0), "zero", name, "0")
    aside.add(rows, impossible & (values != 0), "impossible", name, values)
    return np.where(impossible, np.nan, values)
