"""Alerts, and the history of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from sqlalchemy import JSON, Column, ColumnElement, Connection, ForeignKey, Index, Integer, Table, Text, func, select

from cellwatch.plant.alerts import Alert, Ending, Kind
from cellwatch.plant.layout import Scope, natural_order
from cellwatch.store.tables import Moment, metadata, utc_now

Action = Literal["raised", "announced", "acknowledged", "shelved", "unshelved", "cleared"]

alerts = Table(
    "alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("scope_level", Text, nullable=False),
    Column("scope_name", Text, nullable=False, index=True),
    Column("room", Text, nullable=False),
    Column("since", Moment, nullable=False),
    Column("seen_at", Moment, nullable=False),
    Column("raised_at", Moment, nullable=False),
    Column("details", JSON, nullable=False),
    Column("part_of", Integer, index=True),
    Column("announced_at", Moment),
    Column("acknowledged_at", Moment),
    Column("shelved_until", Moment, index=True),
    Column("handled_by", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("cleared_at", Moment, index=True),
    Column("ending", Text),
)

alert_steps = Table(
    "alert_steps",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("alert", ForeignKey("alerts.id"), nullable=False),
    Column("time", Moment, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("who", Text, nullable=False),  # empty for the service
    Column("note", Text, nullable=False),
    Index(None, "alert"),
)

_is_open = alerts.c.cleared_at.is_(None)
_is_listed = alerts.c.part_of.is_(None)


@dataclass(frozen=True)
class Step:
    id: int
    alert: int
    time: datetime
    action: Action
    who: str
    note: str


def get(db: Connection, alert_id: int) -> Alert | None:
    return next(iter(_find(db, alerts.c.id == alert_id)), None)


def open_now(db: Connection, *, with_parts: bool = False) -> list[Alert]:
    """The most urgent first. A shared alert stands for its cells' own, unless `with_parts`."""
    return sorted(_find(db, _is_open) if with_parts else _find(db, _is_open, _is_listed), key=_urgency)


def of_cell(db: Connection, cell: str, count: int = 50) -> list[Alert]:
    """Open or not, and whether or not part of a shared alert; newest first."""
    return _find(db, alerts.c.scope_level == "cell", alerts.c.scope_name == cell, count=count)


def parts_of(db: Connection, alert_id: int) -> list[Alert]:
    return sorted(_find(db, alerts.c.part_of == alert_id), key=lambda part: natural_order(part.scope.name))


def during(db: Connection, since: datetime, until: datetime, *, with_parts: bool = False) -> list[Alert]:
    """Those that were open at any time from `since` to before `until`; newest first."""
    overlap = (alerts.c.raised_at < until) & (_is_open | (alerts.c.cleared_at >= since))
    return _find(db, overlap) if with_parts else _find(db, overlap, _is_listed)


def cleared(db: Connection, count: int, before: int | None = None) -> list[Alert]:
    """Newest first, from below the id `before`."""
    return _find(db, ~_is_open, _is_listed, *([alerts.c.id < before] if before else []), count=count)


def after(db: Connection, alert_id: int, count: int, *, only_open: bool = False) -> list[Alert]:
    """Oldest first, from above this id, with the parts of shared alerts."""
    following = select(alerts.c.id).where(alerts.c.id > alert_id, *([_is_open] if only_open else []))
    return _find(db, alerts.c.id.in_(following.order_by(alerts.c.id).limit(count)))[::-1]


def shelved(db: Connection, now: datetime) -> list[Alert]:
    """Also those that have cleared, since a shelf holds for the condition's return."""
    return _find(db, alerts.c.shelved_until > now)


def count_raised(db: Connection, now: datetime) -> int:
    """How many wait for somebody to acknowledge them."""
    unshelved = alerts.c.shelved_until.is_(None) | (alerts.c.shelved_until <= now)
    waiting = select(func.count()).where(_is_open, _is_listed, unshelved, alerts.c.acknowledged_at.is_(None))
    return db.execute(waiting).scalar_one()


def steps_of(db: Connection, alert_id: int) -> list[Step]:
    return _steps(db, alert_steps.c.alert == alert_id)


def steps_during(db: Connection, since: datetime, until: datetime) -> list[Step]:
    return _steps(db, (alert_steps.c.time >= since) & (alert_steps.c.time < until))


def add(db: Connection, alert: Alert) -> int:
    plain = {name: value for name, value in vars(alert).items() if name not in ("id", "scope")}
    row = plain | {"scope_level": alert.scope.level, "scope_name": alert.scope.name}
    alert_id = db.execute(alerts.insert().returning(alerts.c.id), row).scalar_one()
    record(db, [alert_id], "raised")
    return alert_id


def update(db: Connection, ids: Sequence[int], **values: Any) -> None:
    if ids:
        db.execute(alerts.update().where(alerts.c.id.in_(ids)), values)


def handle(db: Connection, ids: Sequence[int], action: Action, who: str, note: str, **values: Any) -> None:
    update(db, ids, handled_by=who, note=note, **values)
    record(db, ids, action, who, note)


def clear(db: Connection, alert_id: int, ending: Ending) -> None:
    update(db, [alert_id], cleared_at=utc_now(), ending=ending)
    record(db, [alert_id], "cleared")


def record(db: Connection, ids: Sequence[int], action: Action, who: str = "", note: str = "") -> None:
    if ids:
        step = {"time": utc_now(), "action": action, "who": who, "note": note}
        db.execute(alert_steps.insert(), [step | {"alert": alert_id} for alert_id in ids])


def _find(db: Connection, *conditions: ColumnElement[bool], count: int | None = None) -> list[Alert]:
    query = select(alerts).where(*conditions).order_by(alerts.c.id.desc()).limit(count)
    rows = (dict(row) for row in db.execute(query).mappings())
    return [Alert(scope=Scope(row.pop("scope_level"), row.pop("scope_name")), **row) for row in rows]


def _steps(db: Connection, condition: ColumnElement[bool]) -> list[Step]:
    return [Step(*row) for row in db.execute(select(alert_steps).where(condition).order_by(alert_steps.c.id))]


def _urgency(alert: Alert) -> tuple[Any, ...]:
    rank = (not alert.is_about_the_service, alert.scope.depth, get_args(Kind).index(alert.kind))
    return *rank, alert.subject != "L", alert.since, natural_order(alert.scope.name)
