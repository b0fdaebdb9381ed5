"""Imported rows that are more than a day ahead, kept until they are due."""

from datetime import datetime

import pandas as pd
from sqlalchemy import Column, Connection, Double, Table, Text, select

from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.store.frames import insert_frame, read_frame
from cellwatch.store.readings import KEY
from cellwatch.store.set_aside import set_aside
from cellwatch.store.tables import CellName, Moment, metadata

early_rows = Table(
    "early_rows",
    metadata,
    Column("cell", CellName, primary_key=True),
    Column("time", Moment, primary_key=True),
    Column("stage", Text),
    *(Column(name, Double) for name in INDICATOR_NAMES),
)


def hold(db: Connection, rows: pd.DataFrame) -> None:
    """As in any import, a blank keeps the value that was there."""
    both = pd.concat([read_frame(db, select(early_rows)), rows])
    db.execute(early_rows.delete())
    insert_frame(db, early_rows, both.groupby(KEY, as_index=False).last())


def due(db: Connection, by: datetime) -> pd.DataFrame:
    return read_frame(db, select(early_rows).where(early_rows.c.time <= by))


def release(db: Connection, by: datetime) -> None:
    db.execute(early_rows.delete().where(early_rows.c.time <= by))
    db.execute(set_aside.delete().where(set_aside.c.reason == "early", set_aside.c.time <= by))
