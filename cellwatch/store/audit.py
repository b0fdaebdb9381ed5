"""Who changed what."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import JSON, Column, Connection, Integer, Row, Table, Text, select

from cellwatch.store.tables import Moment, metadata, utc_now

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Moment, nullable=False),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False, index=True),  # such as "range.set"
    Column("details", JSON, nullable=False),
)


def record(db: Connection, who: str, action: str, **details: Any) -> None:
    """Call it in the transaction that makes the change."""
    shown = {name: str(value) for name, value in details.items() if value not in (None, "")}
    db.execute(audit.insert().values(time=utc_now(), who=who, action=action, details=shown))


def newest(db: Connection, count: int, before: int | None = None, actions: Sequence[str] = ()) -> Sequence[Row]:
    query = select(audit).order_by(audit.c.id.desc()).limit(count)
    query = query.where(audit.c.action.in_(actions)) if actions else query
    return db.execute(query.where(audit.c.id < before) if before else query).all()


def actions(db: Connection) -> list[str]:
    return list(db.scalars(select(audit.c.action).distinct().order_by(audit.c.action)))
