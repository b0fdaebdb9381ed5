"""What people do with an alert. What is done with a shared alert is done with its cells' own."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection

from cellwatch.errors import CellwatchError
from cellwatch.jobs.service import Service
from cellwatch.plant.alerts import LONGEST_SHELF, Alert
from cellwatch.plant.labels import MAX_NOTE_LENGTH
from cellwatch.store import alerts
from cellwatch.store.tables import utc_now


def acknowledge(service: Service, alert_ids: Sequence[int], who: str, note: str = "") -> None:
    """Again, it adds a note. It also takes an alert that cleared while the note was typed."""
    note = _checked(note)
    with service.store.write() as db:
        for alert in [_existing(db, alert_id) for alert_id in dict.fromkeys(alert_ids)]:
            if not alert.acknowledged_at or (note and (alert.handled_by, alert.note) != (who, note)):
                first_time = alert.acknowledged_at or utc_now()
                alerts.handle(db, _ids(db, alert), "acknowledged", who, note, acknowledged_at=first_time)


def shelve(service: Service, alert_id: int, who: str, span: timedelta, note: str = "") -> None:
    """Quiet for `span`, even if it clears and returns. After that it asks to be acknowledged again."""
    note = _checked(note)
    if not timedelta(0) < span <= LONGEST_SHELF:
        raise CellwatchError("An alert can be shelved for at most %(days)s days.", days=LONGEST_SHELF.days)
    with service.store.write() as db:
        alert, until = _existing(db, alert_id), utc_now() + span
        is_repeat = (
            alert.shelved_until and abs(until - alert.shelved_until) < timedelta(minutes=1) and note == alert.note
        )
        if not is_repeat:
            _lift_shelves(db, alert)
            alerts.handle(db, _ids(db, alert), "shelved", who, note, shelved_until=until, acknowledged_at=None)


def unshelve(service: Service, alert_id: int, who: str, note: str = "") -> None:
    note = _checked(note)
    with service.store.write() as db:
        alerts.record(db, _lift_shelves(db, _existing(db, alert_id)), "unshelved", who, note)


def _lift_shelves(db: Connection, alert: Alert) -> list[int]:
    """Also those of earlier alerts for the same conditions, which would pass on to the next. Returns the open ones."""
    keys = {each.key for each in _with_parts(db, alert)}
    lifted = [each for each in alerts.shelved(db, utc_now()) if each.key in keys]
    alerts.update(db, [each.id for each in lifted], shelved_until=None)
    return [each.id for each in lifted if not each.cleared_at]


def _with_parts(db: Connection, alert: Alert) -> list[Alert]:
    return [alert, *(part for part in alerts.parts_of(db, alert.id) if not part.cleared_at)]


def _ids(db: Connection, alert: Alert) -> list[int]:
    return [each.id for each in _with_parts(db, alert)]


def _existing(db: Connection, alert_id: int) -> Alert:
    if not (alert := alerts.get(db, alert_id)):
        raise CellwatchError("There is no such alert.")
    return alert


def _checked(note: str) -> str:
    note = note.replace("\r\n", "\n")  # a browser counts a line's end as one character, and sends two
    if len(note) > MAX_NOTE_LENGTH:
        raise CellwatchError("A note has at most %(most)s characters.", most=MAX_NOTE_LENGTH)
    if "\0" in note:
        raise CellwatchError("Text cannot hold a NUL character.")
    return note.strip()
