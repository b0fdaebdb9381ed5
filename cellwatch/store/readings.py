"""Each source's values, and the readings that they merge into."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import pandas as pd
from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Double,
    Integer,
    Table,
    Text,
    func,
    or_,
    select,
    type_coerce,
)

from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.store import sources
from cellwatch.store.frames import read_frame
from cellwatch.store.tables import CellName, Moment, metadata

KEY = ["cell", "time"]
BATCH_READINGS = 100_000  # bounds memory, and how long one statement keeps SQLite's writers waiting

cells = Table(
    "cells",
    metadata,
    Column("cell", CellName, primary_key=True),
    Column("oldest", Moment, nullable=False),
    Column("newest", Moment, nullable=False),
    Column("stored", Integer, nullable=False),  # rows of source_values
)

# The key is the only index, which keeps loading fast. So every query names its cells, and seeks within each.
source_values = Table(
    "source_values",
    metadata,
    Column("cell", CellName, primary_key=True),
    Column("time", Moment, primary_key=True),
    Column("source", Integer, primary_key=True),
    Column("stage", Text),
    *(Column(name, Double) for name in INDICATOR_NAMES),
    sqlite_with_rowid=False,
)

is_usable = or_(*(source_values.c[name].is_not(None) for name in INDICATOR_NAMES))


def cell_names(db: Connection) -> list[str]:
    return list(db.scalars(select(cells.c.cell).order_by(cells.c.cell)))


def is_known(db: Connection, cell: str) -> bool:
    return db.scalar(select(cells.c.cell).where(cells.c.cell == cell)) is not None


def newest_time(db: Connection) -> datetime | None:
    return db.scalar(select(func.max(cells.c.newest)))


def load(
    db: Connection,
    of_cells: Sequence[str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    indicators: Sequence[str] = INDICATOR_NAMES,
) -> pd.DataFrame:
    """`cell`, `time` and the indicators, by cell and time; `until` is excluded."""
    query = select(*(source_values.c[name] for name in [*KEY, "source", *indicators]))
    names = cell_names(db) if of_cells is None else of_cells
    values = read_frame(db, query.where(*within(source_values, names, since, until)).order_by(*KEY))
    if values.duplicated(KEY).any():
        rank = values["source"].map({source: at for at, source in enumerate(sources.by_precedence(db))})
        values = values.iloc[rank.argsort()].groupby(KEY, as_index=False).first()
    return values.drop(columns="source")


def keys(db: Connection, of_cells: Sequence[str]) -> pd.DataFrame:
    return read_frame(db, select(*source_values.c[*KEY]).where(source_values.c.cell.in_(of_cells)).distinct())


def within(
    table: Table, of_cells: Sequence[str], since: datetime | None, until: datetime | None
) -> Iterator[ColumnElement[bool]]:
    yield table.c.cell.in_(of_cells)
    if since:
        yield table.c.time >= since
    if until:
        yield table.c.time < until


def seconds(column: ColumnElement[datetime]) -> ColumnElement[int]:
    return type_coerce(column, BigInteger)


def recent_windows(db: Connection, span: timedelta) -> list[tuple[list[str], datetime]]:
    """Groups of cells with the time from which each has at least `span`, counted back from its own newest reading."""
    newest = _known_cells(db)["newest"]
    behind = (newest.max() - newest) // (span / 4) if len(newest) else []
    return [(group.index.tolist(), group.min() - span) for _, group in newest.groupby(behind)]


def batches(db: Connection, since: pd.Series | None = None) -> list[list[str]]:
    """Groups of cells whose histories fit comfortably in memory: all in order, or those in `since` from its times."""
    known = _known_cells(db)
    if since is not None:
        known = known.loc[since.sort_values(kind="stable").index]
    sizes = known["stored"] if since is None else _stored_in(known, known["newest"] - since[known.index])
    return [group.index.tolist() for _, group in sizes.groupby(sizes.cumsum() // BATCH_READINGS)]


def has_values(db: Connection, indicator: str, since: datetime) -> bool:
    measured = select(source_values.c.cell).where(source_values.c[indicator].is_not(None))
    return db.scalar(measured.where(*within(source_values, cell_names(db), since, None)).limit(1)) is not None


def sample_of_cells(
    db: Connection, span: timedelta, most_readings: int, among: Sequence[str] | None = None
) -> list[str]:
    """Every cell or every n-th, so that `span` of them holds no more than about `most_readings`."""
    known = _known_cells(db) if among is None else _known_cells(db).loc[list(among)]
    return known.index[:: int(_stored_in(known, span).sum() // most_readings) + 1].tolist()


def _known_cells(db: Connection) -> pd.DataFrame:
    return read_frame(db, select(cells).order_by(cells.c.cell)).set_index("cell")


def _stored_in(known: pd.DataFrame, span: pd.Series | timedelta) -> pd.Series:
    """An estimate, which takes each cell's readings to be evenly spread."""
    return known["stored"] * (span / (known["newest"] - known["oldest"])).clip(0, 1).fillna(1)


def keys_of_source(
    db: Connection, source: int | None, of_cells: Sequence[str], since: datetime | None, until: datetime | None
) -> pd.DataFrame:
    query = select(*source_values.c[*KEY]).where(*within(source_values, of_cells, since, until))
    return read_frame(db, query.where(source_values.c.source == source))
