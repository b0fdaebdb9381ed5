"""What sources gave that is no measurement, and why. It mirrors the source: a corrected value leaves the list."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd
from sqlalchemy import Column, Connection, Index, Integer, Row, Table, Text, and_, func, select, true

from cellwatch.store.database import Store
from cellwatch.store.frames import insert_frame, read_frame
from cellwatch.store.tables import Moment, metadata

set_aside = Table(
    "set_aside",
    metadata,
    Column("source", Text, nullable=False),  # a historian's name, or a file's
    Column("time", Moment),  # NULL if it could not be read
    Column("cell", Text, nullable=False),
    Column("field", Text, nullable=False),  # empty for a whole row
    Column("reason", Text, nullable=False),
    Column("value", Text, nullable=False),
    Column("stands_for", Integer, nullable=False),  # itself, and those of its day and kind that are not listed
    Index(None, "source", "time"),
)
ENTRY = [column.name for column in set_aside.c if column.name != "source"]


def replace(store: Store, source: str, entries: pd.DataFrame, since: datetime | None, until: datetime | None) -> None:
    """`entries` become all that the source has between these times; with no `since`, all without a time too."""
    time = set_aside.c.time
    within = and_(time >= since if since else true(), time < until if until else true())
    concerned = (set_aside.c.source == source) & (within if since else within | time.is_(None))
    with store.read() as db:
        stored = read_frame(db, select(*set_aside.c[*ENTRY]).where(concerned))
    if _in_order(stored) != _in_order(entries):
        with store.write() as db:
            db.execute(set_aside.delete().where(concerned))
            insert_frame(db, set_aside, entries[ENTRY].assign(source=source))


def totals(db: Connection) -> Sequence[Row]:
    """(`source`, `field`, `reason`, `total`, `newest`), the commonest first."""
    kind = set_aside.c["source", "field", "reason"]
    total = func.sum(set_aside.c.stands_for).label("total")
    query = select(*kind, total, func.max(set_aside.c.time).label("newest")).group_by(*kind)
    return db.execute(query.order_by(total.desc(), *kind)).all()


def newest(db: Connection, count: int, skip: int = 0, **kind: str) -> Sequence[Row]:
    """`kind` narrows by `source`, `field` or `reason`."""
    query = select(set_aside).filter_by(**kind).order_by(set_aside.c.time.desc().nulls_last(), *set_aside.c)
    return db.execute(query.limit(count).offset(skip)).all()


def _in_order(entries: pd.DataFrame) -> list[int]:
    return sorted(pd.util.hash_pandas_object(entries[ENTRY], index=False)) if len(entries) else []
