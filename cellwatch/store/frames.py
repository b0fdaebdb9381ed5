"""Frames to and from tables in bulk, past SQLAlchemy's work per row."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import JSON, Boolean, Connection, Float, Select, Table, Text

from cellwatch.store.tables import Moment

Rows = np.ndarray | Sequence[tuple[Any, ...]]
ROWS_PER_INSERT = 20  # SQLite takes them twice as fast as singly, and no faster in larger numbers


def read_frame(db: Connection, query: Select[Any]) -> pd.DataFrame:
    columns = query.selected_columns
    with db.execute(query) as result:
        rows: Any = result.cursor if db.dialect.name == "sqlite" else result.cursor.fetchall()
        table = np.fromiter(chain.from_iterable(rows), object).reshape(-1, len(columns))
    return pd.DataFrame({name: _typed(table[:, at], column.type) for at, (name, column) in enumerate(columns.items())})


def insert_frame(db: Connection, table: Table, frame: pd.DataFrame) -> None:
    insert_rows(db, table, list(frame.columns), as_rows(frame))


def as_rows(frame: pd.DataFrame) -> Rows:
    """Apart from `insert_rows`, so that a large frame can be prepared before the writer's lock is taken."""
    rows = np.empty(frame.shape, dtype=object)
    for at, name in enumerate(frame.columns):
        rows[:, at] = _plain(frame[name])
    return rows


def insert_rows(db: Connection, table: Table, columns: Sequence[str], rows: Rows) -> None:
    """Values go in as they are: times as epoch seconds, JSON as text, NaN as NULL, and no defaults from Python."""
    if len(rows):
        names = ", ".join(map(db.dialect.identifier_preparer.quote, columns))
        (_insert if db.dialect.name == "sqlite" else _copy)(db, table.name, names, np.asarray(rows, dtype=object))


def _insert(db: Connection, table: str, columns: str, rows: np.ndarray) -> None:
    """SQLite itself makes NULL of NaN, which the driver binds much faster than None."""
    width, even = rows.shape[1], len(rows) - len(rows) % ROWS_PER_INSERT
    for part, count in ((rows[:even], ROWS_PER_INSERT), (rows[even:], len(rows) - even)):
        if len(part):
            values = ", ".join([f"({', '.join('?' * width)})"] * count)
            db.exec_driver_sql(f"INSERT INTO {table} ({columns}) VALUES {values}", list(_tuples(part, width * count)))


def _copy(db: Connection, table: str, columns: str, rows: np.ndarray) -> None:
    driver: Any = db.connection
    with driver.cursor() as cursor:
        described = cursor.execute(f"SELECT {columns} FROM {table} LIMIT 0").description
        with cursor.copy(f"COPY {table} ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["text" if column.type_display == "json" else column.type_code for column in described])
            for row in _tuples(np.where(rows != rows, None, rows), rows.shape[1]):  # type: ignore[call-overload]
                copy.write_row(row)


def _tuples(values: np.ndarray, width: int) -> Iterator[tuple[Any, ...]]:
    """From one flat list, as a list per row would keep the garbage collector busy."""
    return zip(*[iter(values.ravel().tolist())] * width, strict=True)


def _typed(values: np.ndarray, kind: Any) -> Any:
    if isinstance(kind, Moment):
        return pd.to_datetime(values.astype(float), unit="s", utc=True).as_unit("s")
    if isinstance(kind, Float):
        return values.astype(float)
    if isinstance(kind, Boolean):
        return values.astype(bool)
    if isinstance(kind, Text):
        return pd.array(values, dtype="str")
    if isinstance(kind, JSON):  # psycopg has parsed it already
        return pd.Series([json.loads(value) if isinstance(value, str) else value for value in values], dtype=object)
    return pd.to_numeric(values)


def _plain(column: pd.Series) -> np.ndarray:
    if column.dtype == float:
        return column.to_numpy()
    is_time = isinstance(column.dtype, pd.DatetimeTZDtype)
    values = column.to_numpy(dtype="datetime64[s]").astype("int64") if is_time else column.to_numpy(dtype=object)
    plain = values.astype(object)
    plain[column.isna()] = None
    return plain
