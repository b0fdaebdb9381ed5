"""How each historian in the config is doing, and how far it has been read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import JSON, Column, Connection, Table, Text, select

from cellwatch.store import sources
from cellwatch.store.tables import Moment, Translatable, metadata, utc_now

source_health = Table(
    "source_health",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_success", Moment),
    Column("newest", Moment),
    Column("error", Translatable, nullable=False, default=""),
    Column("failing_since", Moment),
    Column("progress", JSON, nullable=False, default={}),
)


@dataclass(frozen=True)
class SourceHealth:
    name: str
    last_success: datetime | None
    newest: datetime | None  # the time of its newest row that is due
    error: str  # of the last attempt; empty if that succeeded
    failing_since: datetime | None

    def lag(self, now: datetime) -> timedelta | None:
        return max(now - self.newest, timedelta()) if self.newest else None


def of_all(db: Connection) -> list[SourceHealth]:
    query = select(*(source_health.c[field.name] for field in fields(SourceHealth))).order_by(source_health.c.name)
    return [SourceHealth(*row) for row in db.execute(query)]


def follow_config(db: Connection, names: Sequence[str]) -> None:
    """A historian that has left the config is no longer watched. Its readings stay."""
    sources.set_precedence(db, names)
    db.execute(source_health.delete().where(source_health.c.name.not_in(names)))
    for name in set(names) - set(db.scalars(select(source_health.c.name))):
        db.execute(source_health.insert().values(name=name))


def progress(db: Connection, name: str) -> dict[str, Any]:
    return db.scalar(select(source_health.c.progress).where(source_health.c.name == name)) or {}


def save_progress(db: Connection, name: str, reached: dict[str, Any], newest: datetime | None) -> None:
    _update(db, name, progress=reached, newest=newest)


def record_success(db: Connection, name: str) -> None:
    _update(db, name, last_success=utc_now(), error="", failing_since=None)


def record_failure(db: Connection, name: str, error: str) -> None:
    since = db.scalar(select(source_health.c.failing_since).where(source_health.c.name == name))
    _update(db, name, error=error, failing_since=since or utc_now())


def _update(db: Connection, name: str, **values: Any) -> None:
    db.execute(source_health.update().where(source_health.c.name == name).values(values))
