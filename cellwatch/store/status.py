"""Each cell's status, worked out ahead so that a page reads one row per cell."""

from collections.abc import Sequence
from dataclasses import fields

from sqlalchemy import JSON, Boolean, Column, Connection, Integer, Table, Text, select

from cellwatch.plant.status import CellStatus
from cellwatch.store import facts
from cellwatch.store.tables import CellName, Moment, metadata

cell_status = Table(
    "cell_status",
    metadata,
    Column("cell", CellName, primary_key=True),
    Column("stage", Text, nullable=False),
    Column("outage", Boolean, nullable=False),
    Column("time", Moment),
    Column("stale_at", Moment),
    Column("measurements", JSON, nullable=False),
    Column("flags", JSON, nullable=False),
    Column("state", Text),
    Column("state_time", Moment),
    Column("state_since", Moment),
    Column("state_readings", Integer, nullable=False),
    Column("probabilities", JSON, nullable=False),
    Column("doubt", Text, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("model", Integer),
)

_FIELDS = [field.name for field in fields(CellStatus)]
_statuses = select(*(cell_status.c[name] for name in _FIELDS))


def of_all(db: Connection) -> list[CellStatus]:
    return [CellStatus(*row) for row in db.execute(_statuses.order_by(cell_status.c.cell))]


def of_cell(db: Connection, cell: str) -> CellStatus | None:
    row = db.execute(_statuses.where(cell_status.c.cell == cell)).first()
    return CellStatus(*row) if row else None


def version(db: Connection) -> int:
    """Changes whenever the statuses are replaced, so it can key a cache."""
    return facts.get(db, "status_version", 0)


def replace(db: Connection, statuses: Sequence[CellStatus], after: int) -> bool:
    """False, and nothing is written, if they have been replaced since they had the version `after`."""
    if version(db) != after:
        return False
    facts.put(db, "status_version", after + 1)
    db.execute(cell_status.delete())
    if statuses:
        db.execute(cell_status.insert(), [{name: getattr(status, name) for name in _FIELDS} for status in statuses])
    return True
