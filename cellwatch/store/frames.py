"""Frames to and from tables in bulk, past SQLAlchemy's work per row."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import JSON, Boolean, Connection, Float, Select, Table, Text

from cellwatch.store.tables import Moment

Rows = Sequence[tuple[Any, ...]]


def read_frame(db: Connection, query: Select[Any]) -> pd.DataFrame:
    with db.execute(query) as result:
        rows = result.cursor.fetchall()
    columns = query.selected_columns
    table = pd.DataFrame(rows, columns=range(len(columns)), dtype=object).to_numpy()
    return pd.DataFrame({name: _typed(table[:, at], column.type) for at, (name, column) in enumerate(columns.items())})


def insert_frame(db: Connection, table: Table, frame: pd.DataFrame) -> None:
    insert_rows(db, table, list(frame.columns), as_rows(frame))


def as_rows(frame: pd.DataFrame) -> Rows:
    """Apart from `insert_rows`, so that a large frame can be prepared before the writer's lock is taken."""
    return list(zip(*(_plain(frame[name]) for name in frame.columns), strict=True))


def insert_rows(db: Connection, table: Table, columns: Sequence[str], rows: Rows) -> None:
    """Values go in as they are: times as epoch seconds, JSON as text, and no column defaults from Python."""
    if not rows:
        return
    target = f"{table.name} ({', '.join(map(db.dialect.identifier_preparer.quote, columns))})"
    if db.dialect.name == "sqlite":
        db.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", list(rows))
        return
    with db.connection.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:  # type: ignore[attr-defined]
        for row in rows:
            copy.write_row(row)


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


def _plain(column: pd.Series) -> list[Any]:
    missing = column.isna().to_numpy()
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        values = column.to_numpy(dtype="datetime64[s]").astype("int64").astype(object)
    else:
        values = column.to_numpy(dtype=object, copy=True)
    values[missing] = None
    return values.tolist()
