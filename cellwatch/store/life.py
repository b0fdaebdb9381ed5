"""Cells' life stages, and the plant's outages and planned changes."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Boolean, Column, Connection, Index, Integer, Table, Text, select

from cellwatch.plant.layout import Scope
from cellwatch.plant.life import Event, StageChange
from cellwatch.store.readings import source_values, within
from cellwatch.store.tables import CellName, Moment, metadata

stage_changes = Table(
    "stage_changes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("cell", CellName, nullable=False),
    Column("since", Moment, nullable=False),
    Column("stage", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("from_source", Boolean, nullable=False),
    Index(None, "cell", "since"),
    sqlite_autoincrement=True,  # a deleted row's id may still be on somebody's page
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("since", Moment, nullable=False),
    Column("until", Moment),
    Column("scope_level", Text, nullable=False),
    Column("scope_name", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("author", Text, nullable=False),
    sqlite_autoincrement=True,
)


def all_stage_changes(db: Connection) -> list[StageChange]:
    return [StageChange(**row) for row in db.execute(select(stage_changes).order_by("cell", "since")).mappings()]


def add_stage_change(db: Connection, change: StageChange) -> None:
    db.execute(stage_changes.insert().values({name: value for name, value in vars(change).items() if name != "id"}))


def remove_stage_change(db: Connection, change_id: int) -> None:
    db.execute(stage_changes.delete().where(stage_changes.c.id == change_id, ~stage_changes.c.from_source))


def follow_source_stages(db: Connection, of_cells: Sequence[str], since: datetime) -> None:
    """Works out again, from `since` on, where the stage in the sources' rows changes."""
    from_source = stage_changes.c.from_source & stage_changes.c.cell.in_(of_cells)
    db.execute(stage_changes.delete().where(from_source, stage_changes.c.since >= since))
    earlier = db.execute(select(stage_changes).where(from_source).order_by(stage_changes.c.since))
    current = {change.cell: change.stage for change in earlier}
    rows = select(source_values.c.cell, source_values.c.time, source_values.c.stage).order_by("cell", "time", "source")
    staged = rows.where(source_values.c.stage.is_not(None), *within(source_values, of_cells, since, None))
    for cell, time, stage in db.execute(staged).all():
        if current.get(cell, "running") != stage:
            current[cell] = stage
            add_stage_change(db, StageChange(cell, time, stage, from_source=True))


def all_events(db: Connection) -> list[Event]:
    return [
        Event(row.kind, row.since, row.until, Scope(row.scope_level, row.scope_name), row.note, row.author, row.id)
        for row in db.execute(select(events).order_by(events.c.since))
    ]


def add_event(db: Connection, event: Event) -> None:
    plain = {name: value for name, value in vars(event).items() if name not in ("id", "scope")}
    db.execute(events.insert().values(**plain, scope_level=event.scope.level, scope_name=event.scope.name))


def end_outage(db: Connection, event_id: int, until: datetime) -> None:
    db.execute(events.update().where(events.c.id == event_id, events.c.kind == "outage").values(until=until))


def remove_event(db: Connection, event_id: int) -> None:
    db.execute(events.delete().where(events.c.id == event_id))
