"""States, which are only ever appended, and the readings that still wait for one."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd
from sqlalchemy import JSON, Boolean, Column, Connection, Double, Index, Integer, Table, Text, select

from cellwatch.plant.states import PROBABILITY_COLUMNS
from cellwatch.store.frames import insert_frame, read_frame
from cellwatch.store.readings import KEY, cell_names, within
from cellwatch.store.tables import CellName, Moment, Serial, metadata

states = Table(
    "states",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("cell", CellName, nullable=False),
    Column("time", Moment, nullable=False),
    Column("state", Text),  # NULL when a correction has left nothing usable in the reading
    *(Column(name, Double) for name in PROBABILITY_COLUMNS),
    Column("model", Integer, nullable=False),
    Column("doubt", Text),
    Column("live", Boolean, nullable=False),  # operators could see it as the cell's current state
    Column("reasons", JSON),
    Column("scored_at", Moment, nullable=False),
    Index(None, "cell", "time"),
)

unscored = Table(
    "unscored",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("cell", CellName, nullable=False),
    Column("first", Moment, nullable=False),
    Column("last", Moment, nullable=False),
    sqlite_autoincrement=True,  # a span added during scoring must get a higher id than any that scoring has seen
)


def load(
    db: Connection,
    of_cells: Sequence[str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    details: Sequence[str] = (*PROBABILITY_COLUMNS, "model", "doubt", "live", "reasons"),
) -> pd.DataFrame:
    """Each reading's newest state, by cell and time; `until` is excluded."""
    query = select(*states.c[*KEY, "state", *details])
    names = cell_names(db) if of_cells is None else of_cells
    every = read_frame(db, query.where(*within(states, names, since, until)).order_by(*KEY, states.c.id))
    return every.drop_duplicates(KEY, keep="last").dropna(subset="state").reset_index(drop=True)


def await_scoring(db: Connection, spans: pd.DataFrame) -> None:
    insert_frame(db, unscored, spans)


def unscored_spans(db: Connection) -> pd.DataFrame:
    return read_frame(db, select(unscored))


def mark_scored(db: Connection, spans: pd.DataFrame) -> None:
    if len(spans):
        of_cells = unscored.c.cell.in_(spans["cell"].unique().tolist())
        db.execute(unscored.delete().where(of_cells, unscored.c.id <= int(spans["id"].max())))
