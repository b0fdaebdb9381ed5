"""The alert job: bring the alerts in line with the cells and the service, then announce what is new."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta

from sqlalchemy import Connection

from cellwatch.jobs import notify
from cellwatch.jobs.history import load_potline
from cellwatch.jobs.self_watch import last_read, service_ending, service_signs
from cellwatch.jobs.service import Service
from cellwatch.language.messages import Message, joined
from cellwatch.plant.alert_rules import CellRules
from cellwatch.plant.alert_sharing import shared_ending, shared_troubles
from cellwatch.plant.alerts import Alert, Ending, Key, Sign
from cellwatch.plant.status import CellStatus
from cellwatch.store import alerts, models, runs, status
from cellwatch.store.tables import utc_now


def alert(service: Service) -> str:
    # One transaction: a store that fails half way raises nothing, clears nothing, and so sends nothing.
    with service.store.write() as db:
        before = {each.id for each in alerts.open_now(db)}
        statuses = {each.cell: each for each in status.of_all(db)}
        _follow_cells_and_service(service, db, statuses)
        _follow_shared(service, db, statuses)
        notify.announce(service, db)
        after = {each.id for each in alerts.open_now(db)}
    counts = Message("Alerts: %(new)s new, %(open)s open.", new=len(after - before), open=len(after))
    return joined([counts, notify.deliver(service)])


def _follow_cells_and_service(service: Service, db: Connection, statuses: Mapping[str, CellStatus]) -> None:
    rules = _rules(service, db, statuses)
    signs = dict(service_signs(db)) | {key: sign for each in statuses.values() for key, sign in rules.signs(each)}

    def ending(gone: Alert) -> Ending | None:
        if gone.is_about_the_service:
            return service_ending(service.config, db, gone)
        return rules.ending(gone, statuses[gone.scope.name]) if gone.scope.name in statuses else None

    _follow(service, db, [each for each in alerts.open_now(db, with_parts=True) if not each.is_shared], signs, ending)


def _follow_shared(service: Service, db: Connection, statuses: Mapping[str, CellStatus]) -> None:
    every, now = alerts.open_now(db, with_parts=True), utc_now()
    own, shared = [each for each in every if each.scope.level == "cell"], [each for each in every if each.is_shared]
    reporting = {cell for cell, each in statuses.items() if each.condition(now) not in ("stopped", "stale", "start-up")}
    watched, share = reporting | {each.scope.name for each in own}, service.config.alerts.section_share
    troubles = shared_troubles(own, watched, service.layout, share, {each.key for each in shared})
    signs = {key: _shared_sign(parts) for key, parts in troubles.items()}
    ids = _follow(service, db, shared, signs, lambda gone: shared_ending(_last_parts(db, gone)))
    whole_of = {part.id: ids[key] for key, parts in troubles.items() for part in parts}
    for part in own:
        if part.part_of != whole_of.get(part.id):
            alerts.update(db, [part.id], part_of=whole_of.get(part.id))


def _follow(
    service: Service,
    db: Connection,
    open_alerts: Sequence[Alert],
    signs: Mapping[Key, Sign],
    ending_of: Callable[[Alert], Ending | None],
) -> dict[Key, int]:
    """Renews, clears and raises; returns the id of each key's alert."""
    ids = {each.key: each.id for each in open_alerts}
    for each in open_alerts:
        if sign := signs.get(each.key):
            if (sign.seen_at, sign.details) != (each.seen_at, each.details):
                alerts.update(db, [each.id], seen_at=sign.seen_at, details=sign.details)
        elif ending := ending_of(each):
            alerts.clear(db, each.id, ending)
    shelves = {each.key: each for each in reversed(alerts.shelved(db, utc_now()))}
    new = {key: sign for key, sign in signs.items() if sign.enough and key not in ids}
    return ids | {key: _raise(service, db, key, sign, shelves.get(key)) for key, sign in new.items()}


def _raise(service: Service, db: Connection, key: Key, sign: Sign, shelved: Alert | None) -> int:
    cell = {"cell": key.scope.name, "section": sign.details.get("cells", [""])[0]}.get(key.scope.level)
    room = service.layout.place(cell).room if cell else ""
    alert_id = alerts.add(db, Alert(*key, room, sign.since, sign.seen_at, utc_now(), sign.details))
    if shelved:
        alerts.handle(db, [alert_id], "shelved", shelved.handled_by, shelved.note, shelved_until=shelved.shelved_until)
    return alert_id


def _shared_sign(parts: Sequence[Alert]) -> Sign:
    """It dates from when half of its cells had it, not from the one chronic cell among them."""
    starts, cells = sorted(part.since for part in parts), sorted(part.scope.name for part in parts)
    return Sign(starts[len(starts) // 2], max(part.seen_at for part in parts), {"cells": cells})


def _last_parts(db: Connection, shared: Alert) -> list[Alert]:
    newest = {part.scope.name: part for part in sorted(alerts.parts_of(db, shared.id), key=lambda part: part.id)}
    return [newest[cell] for cell in shared.cells if cell in newest]


def _rules(service: Service, db: Connection, statuses: Mapping[str, CellStatus]) -> CellRules:
    settings, now, previous = service.config.alerts, utc_now(), runs.last(db, "alert", "succeeded")
    versions = (models.get(db, model) for model in {each.model for each in statuses.values()} if model)
    return CellRules(
        potline=load_potline(service, db),
        now=now,
        read_at=last_read(service.config, db) or now,
        judged_at=previous.started_at if previous else now,
        alarming_states=settings.states,
        models_on_trial={version.id for version in versions if version and version.on_trial},
        clear_after=timedelta(hours=settings.clear_after_hours),
    )
