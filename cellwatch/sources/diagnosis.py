"""What `check` finds in a historian's newest rows: a wrong unit, column or zone shows in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import pandas as pd
from sqlalchemy import Connection, inspect
from sqlalchemy.exc import SQLAlchemyError

from cellwatch.plant.indicators import INDICATORS
from cellwatch.sources import advice, bounds
from cellwatch.sources.aside import REASONS, shortened
from cellwatch.sources.bounds import Window
from cellwatch.sources.historian import Extract, Reader, can_bound, is_within
from cellwatch.sources.names import recognise

SAMPLE_ROWS = 200_000
LARGE_TABLE_ROWS = 200_000
CLOCK_SLACK = timedelta(minutes=20)
WIDEST_ZONES = timedelta(hours=15)


class Finding(NamedTuple):
    text: str
    is_fault: bool = False  # rather than something to know


@dataclass(frozen=True)
class Diagnosis:
    summary: str
    readings: pd.DataFrame  # as they would be stored
    findings: list[Finding]


def diagnose(reader: Reader, now: datetime) -> Diagnosis:
    form, window, total = bounds.form_of(reader.sample_times()), Window(), None
    if form and can_bound(form):
        total, ends = reader.extent(form, now)
        if ends.notna().all():
            window = Window(reader.calendar.day_start(ends.max() - timedelta(days=reader.block.trailing_days)))
    extract = reader.read(window, form, now, SAMPLE_ROWS)
    readings = pd.concat(list(extract.readings()) or [pd.DataFrame(columns=["cell", "time"])])
    entries = extract.aside.entries()
    entries = entries[is_within(entries["time"], window) | entries["time"].isna()]
    findings = [*_of_names(reader), *_of_keys(reader, extract, entries), *_of_speed(reader, form, total)]
    if len(readings):
        findings += [*_of_values(reader, extract, entries), *_of_times(reader, extract, now)]
    summary = f"Its newest rows give {len(readings):,} readings of {readings['cell'].nunique():,} cells."
    size = "" if total is None else f"It has {total:,} rows. "
    return Diagnosis(f"{size}{summary} {_tie_break(reader)}", readings, [*findings, *_of_set_aside(entries)])


def _tie_break(reader: Reader) -> str:
    return f"Of repeated rows, {'the highest ' + ', '.join(reader.key) if reader.key else 'the fullest'} wins."


def _of_names(reader: Reader) -> Iterator[Finding]:
    mapped = reader.block.columns
    for role, title in mapped.items():
        known = recognise(title)
        if known and known.field != role and {role, known.field} <= {"cell", *INDICATORS}:
            yield Finding(f"{role} is read from {title}, which is the usual name for {known.field}.", True)
        elif role in INDICATORS and list(mapped.values()).count(title) > 1:
            yield Finding(f"{role} is read from {title}, and so is something else.", True)
    for title in reader.names:
        if (known := recognise(title)) and known.field in INDICATORS and known.field not in mapped:
            yield Finding(f"The column {title} is not read, and looks like {known.field}.")


def _of_keys(reader: Reader, extract: Extract, entries: pd.DataFrame) -> Iterator[Finding]:
    kept, reasons = sum(map(len, extract.chunks)), entries["reason"].value_counts()
    if not kept and entries.empty:
        yield Finding("No tag matches the patterns." if reader.block.tags else "It has no rows.", True)
    for reason, role in (("no_time", "time"), ("no_cell", "cell")):
        if reasons.get(reason, 0) > kept:
            yield Finding(f"Most rows have no usable {role}. Is it the right column?", True)
    if kept and reasons.get("repeated", 0) >= kept / 4:
        cure = "Name a column for the hour as time_of_day; join one for the room to the cell in a query."
        yield Finding(f"Many rows repeat a cell and time. Are those the right columns? {cure}", True)
    if kept > 50:
        keys = pd.concat(extract.chunks)
        if keys["cell"].nunique() == kept and keys["time"].dt.floor("D").nunique() > 2:
            yield Finding("No cell has two rows. Is that column a row number?", True)


def _of_values(reader: Reader, extract: Extract, entries: pd.DataFrame) -> Iterator[Finding]:
    yield from (Finding(text, True) for text in advice.unit_advice(extract.chunks, reader.block.units).values())
    for name in reader.block.indicators:
        values, reasons = advice.measured(extract.chunks, name), entries.loc[entries["field"] == name, "reason"]
        usable = sum(chunk[name].count() for chunk in extract.chunks if name in chunk)
        if (reasons == "bad_quality").sum() > usable:
            yield Finding(f"Most samples of {name} have bad quality. Is good_quality right?", True)
        elif (reasons == "not_a_number").sum() > usable:
            yield Finding(f"Most values of {name} are not numbers. Is it the right column?", True)
        elif not usable:
            yield Finding(
                f"The newest rows have no {name}.", is_fault=bool(reader.block.tags) and name not in extract.parts
            )
        elif name.endswith("_count") and len(values) and (values % 1 != 0).mean() > 0.5:
            yield Finding(f"Most values of {name} are not whole numbers. Is it the right column?", True)
    if (entries["reason"] == "unknown_stage").any():
        yield Finding('Say what the unknown stages mean, as in stages = { "word" = "running" }.', True)


def _of_times(reader: Reader, extract: Extract, now: datetime) -> Iterator[Finding]:
    keys, calendar = pd.concat(extract.chunks), reader.calendar
    times, is_frequent = keys["time"], advice.is_frequent(keys)
    age = now - extract.newest_by_cell().median()
    offset = now.astimezone(calendar.zone).utcoffset() or timedelta()
    hours, is_day_start = abs(age) / timedelta(hours=1), (times == calendar.day_starts(times)).all()
    cure = "Are its times UTC, or another zone's? The block's timezone says which."
    if age < -CLOCK_SLACK and not is_day_start:
        yield Finding(f"Its newest rows are {hours:.1f} hours in the future. {cure}", True)
    elif is_frequent and (advice.usual_interval(keys) or age) + CLOCK_SLACK < age < WIDEST_ZONES:
        is_the_offset = abs(age - abs(offset)) <= (advice.usual_interval(keys) or age) + CLOCK_SLACK
        yield Finding(f"Rows come often, but the newest are {hours:.1f} hours old. {cure}", is_the_offset)
    elif age > timedelta(days=3):
        yield Finding(f"Its newest rows are {age.days:,} days old, so its cells will show as stale.")
    if offset and not reader.block.timezone and advice.is_all_midnight(times + offset, calendar):
        yield Finding(f"Every time would be midnight at the plant if it were UTC. {cure}")
    if is_frequent and not reader.block.period:
        yield Finding('Each of its frequent samples becomes a reading. Set gather = "day" or "shift".')
    if not is_day_start and advice.is_all_midnight(times, calendar):
        yield Finding("Every time is 00:00, which is in the production day before. If they are dates, set dates_only.")


def _of_speed(reader: Reader, form: str | None, total: int | None) -> Iterator[Finding]:
    if form == bounds.UNORDERED:
        yield Finding("Its times do not sort, so each sync reads it whole. A query can convert them.")
    is_large = reader.block.table and (total or 0) > LARGE_TABLE_ROWS
    if is_large and not reader.session.ask(lambda db: _has_time_index(db, reader)):
        yield Finding(f"No index begins with {reader.block.columns['time']}, so the historian scans all at each sync.")


def _has_time_index(db: Connection, reader: Reader) -> bool:
    place = reader.source.name, reader.source.schema
    try:
        indexes = [index["column_names"][:1] for index in inspect(db).get_indexes(*place)]
        key = inspect(db).get_pk_constraint(*place)["constrained_columns"][:1]
    except (SQLAlchemyError, NotImplementedError):  # it will not say, so we have no advice
        return True
    return [reader.columns["time"].name] in [*indexes, key]


def _of_set_aside(entries: pd.DataFrame) -> Iterator[Finding]:
    for (name, reason), kind in entries.groupby(["field", "reason"]):
        what, example = f"values of {name}" if name else "rows", shortened(kind["value"].iloc[0])
        yield Finding(f"It would set aside {len(kind):,} {what}: {REASONS[reason]} (such as {example!r}).")
