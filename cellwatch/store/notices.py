"""The outbox: which announced alerts each channel has yet to be told of."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Connection, ForeignKey, Integer, Table, Text, func, select

from cellwatch.store.alerts import alerts
from cellwatch.store.tables import Moment, Translatable, metadata, utc_now

notices = Table(
    "notices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("alert", ForeignKey("alerts.id"), nullable=False, index=True),
    Column("channel", Text, nullable=False),
    Column("queued_at", Moment, nullable=False),
    Column("tried_at", Moment),
    Column("fault", Translatable, nullable=False, default=""),  # of the last try; never holds anything from the URL
    Column("sent_at", Moment, index=True),
)

_is_unsent = notices.c.sent_at.is_(None)


@dataclass(frozen=True)
class Notice:
    id: int
    alert: int
    channel: str
    queued_at: datetime
    tried_at: datetime | None
    fault: str
    sent_at: datetime | None


def queue(db: Connection, channel: str, alert_ids: Sequence[int]) -> None:
    if alert_ids:
        db.execute(notices.insert().values(channel=channel, queued_at=utc_now()), [{"alert": id} for id in alert_ids])


def unsent(db: Connection) -> list[Notice]:
    """Oldest first."""
    return [Notice(*row) for row in db.execute(select(notices).where(_is_unsent).order_by(notices.c.id))]


def count_unsent(db: Connection) -> int:
    return db.execute(select(func.count()).where(_is_unsent)).scalar_one()


def has_sent(db: Connection, channel: str, since: datetime) -> bool:
    sent = select(notices.c.id).where(notices.c.channel == channel, notices.c.sent_at >= since)
    return db.scalar(sent.limit(1)) is not None


def of_alert(db: Connection, alert_id: int) -> list[Notice]:
    return [Notice(*row) for row in db.execute(select(notices).where(notices.c.alert == alert_id).order_by("id"))]


def record_try(db: Connection, ids: Sequence[int], fault: str) -> None:
    """No fault means that they were sent."""
    now = utc_now()
    outcome = {"tried_at": now, "fault": fault, "sent_at": None if fault else now}
    db.execute(notices.update().where(notices.c.id.in_(ids)).values(outcome))


def drop_pointless(db: Connection, channels: Sequence[str]) -> None:
    """Unsent ones whose alert has cleared, or whose channel is no longer among these."""
    still_open = select(alerts.c.id).where(alerts.c.cleared_at.is_(None))
    pointless = notices.c.alert.not_in(still_open) | notices.c.channel.not_in(channels)
    db.execute(notices.delete().where(_is_unsent, pointless))
