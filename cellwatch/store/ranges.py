"""Ranges that were fitted or set by an engineer, and proposals for those that no longer fit."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Column, Connection, Double, Integer, Table, Text, select

from cellwatch.plant.layout import Scope
from cellwatch.plant.ranges import Proposal, Range
from cellwatch.store import facts
from cellwatch.store.tables import Moment, metadata, utc_now

ranges = Table(
    "ranges",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("indicator", Text, nullable=False),
    Column("lower", Double, nullable=False),
    Column("upper", Double, nullable=False),
    Column("origin", Text, nullable=False),
    Column("scope_level", Text, nullable=False),
    Column("scope_name", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("since", Moment),
    Column("until", Moment),
    Column("author", Text, nullable=False),
    Column("entered_at", Moment, nullable=False),
)


def all_entries(db: Connection) -> list[Range]:
    rows = (dict(row) for row in db.execute(select(ranges).order_by(ranges.c.id)).mappings())
    return [Range(scope=Scope(row.pop("scope_level"), row.pop("scope_name")), **row) for row in rows]


def add(db: Connection, entry: Range) -> None:
    plain = {name: value for name, value in vars(entry).items() if name not in ("id", "scope", "entered_at")}
    scope = {"scope_level": entry.scope.level, "scope_name": entry.scope.name}
    db.execute(ranges.insert().values(**plain, **scope, entered_at=utc_now()))


def end(db: Connection, range_id: int, until: datetime) -> None:
    db.execute(ranges.update().where(ranges.c.id == range_id, ranges.c.origin == "engineer").values(until=until))


def proposals(db: Connection) -> list[Proposal]:
    return [Proposal(**proposal) for proposal in facts.get(db, "range_proposals", [])]


def replace_proposals(db: Connection, current: Sequence[Proposal]) -> None:
    facts.put(db, "range_proposals", [vars(proposal) for proposal in current])
