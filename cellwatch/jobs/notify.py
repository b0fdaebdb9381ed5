"""Announcing new alerts in a digest per room, and sending the digests through the plant's channels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from sqlalchemy import Connection

from cellwatch.config import Config
from cellwatch.config.alerts import Channel
from cellwatch.jobs.channels import send
from cellwatch.jobs.service import Service
from cellwatch.language import _, ngettext, speaking
from cellwatch.language.messages import Message, joined
from cellwatch.plant import alert_words, words
from cellwatch.plant.alerts import Alert
from cellwatch.plant.wording import Wording
from cellwatch.store import alerts, facts, notices, runs, wording
from cellwatch.store.tables import utc_now

MOST_LINES = 20  # chat services cut long messages


def announce(service: Service, db: Connection) -> None:
    """A room whose last digest is too recent keeps its news for the next."""
    now, sync = utc_now(), run.id if (run := runs.last_finished(db, "sync")) else None
    pause = timedelta(minutes=service.config.alerts.digest_minutes).total_seconds()
    last_digests = facts.get(db, "last_digests", {})
    for room, news in _by_room(each for each in alerts.open_now(db) if each.is_news(now)).items():
        last_time, last_sync = last_digests.get(room, (0, None))
        if abs(now.timestamp() - last_time) >= pause and (sync is None or sync != last_sync):
            _announce(service, db, news)
            last_digests[room] = now.timestamp(), sync
            facts.put(db, "last_digests", last_digests)


def deliver(service: Service) -> str:
    """Sends what waits, one message per channel and room, and says how that went."""
    channels = service.config.alerts.notify
    with service.store.write() as db:
        notices.drop_pointless(db, [channel.name for channel in channels])
    return joined(_deliver(service, channel) for channel in channels)


def send_test(config: Config, channel: Channel) -> str:
    """Returns the fault, if any."""
    with speaking(config.alerts.language):
        return send(channel, _title(config, _("Test")), _("Notifications from cellwatch reach you here."))


def _announce(service: Service, db: Connection, news: Sequence[Alert]) -> None:
    ids = [each.id for each in news]
    parts = [part.id for each in news if each.is_shared for part in alerts.parts_of(db, each.id)]
    alerts.update(db, ids + parts, announced_at=utc_now())
    alerts.record(db, ids, "announced")
    for channel in service.config.alerts.notify:
        notices.queue(db, channel.name, [each.id for each in news if channel.wants(each)])


def _deliver(service: Service, channel: Channel) -> str:
    with service.store.read() as db:
        waiting = [notice for notice in notices.unsent(db) if notice.channel == channel.name]
        wanted = {notice.alert for notice in waiting}
        digests = _by_room(each for each in alerts.open_now(db, with_parts=True) if each.id in wanted)
    faults = []
    for room, news in digests.items():
        fault = send(channel, *_message(service, room, news))
        told = {each.id for each in news}
        with service.store.write() as db:  # only now: a crash before this repeats a message, and loses none
            notices.record_try(db, [notice.id for notice in waiting if notice.alert in told], fault)
        faults.append(fault)
    if fault := next(filter(None, faults), ""):
        return Message(
            "Sending through %(name)s failed, and will be tried again. %(why)s", name=channel.name, why=fault
        )
    return Message("Sent %(count)s through %(name)s.", count=len(digests), name=channel.name) if digests else ""


def _message(service: Service, room: str, news: Sequence[Alert]) -> tuple[str, str]:
    settings = service.config.alerts
    with speaking(settings.language):
        lines = _lines(service, news[:MOST_LINES])
        if more := len(news[MOST_LINES:]):
            lines.append(_("And %(count)s more.", count=more))
        if settings.pages_url:
            lines.append(f"{str(settings.pages_url).rstrip('/')}/alerts")
        count = ngettext("%(num)s new alert", "%(num)s new alerts", len(news))
        subject = _("%(room)s, %(alerts)s", room=words.room_name(room), alerts=count) if room else count
        return _title(service.config, subject), "\n".join(lines)


def _lines(service: Service, news: Sequence[Alert]) -> list[str]:
    with service.store.read() as db:
        own_words = wording.load(db)
    return [_line(service.config, each, own_words) for each in news]


def _line(config: Config, alert: Alert, own_words: Wording) -> str:
    time = alert.since.astimezone(config.plant.zone).strftime("%Y-%m-%d %H:%M")
    parts = alert_words.headline(alert, own_words), alert_words.evidence(alert), _("since %(time)s", time=time)
    return " · ".join(filter(None, parts))


def _title(config: Config, subject: str) -> str:
    return " ".join(f"[{config.plant.name or 'cellwatch'}] {subject}".split())


def _by_room(news: Iterable[Alert]) -> dict[str, list[Alert]]:
    rooms = defaultdict(list)
    for each in news:
        rooms[each.room].append(each)
    return rooms
