"""The service's own troubles: jobs that fail, and notifications that do not get through."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection

from cellwatch.config import Config
from cellwatch.language.messages import to_json
from cellwatch.plant.alert_words import WATCHED_JOBS
from cellwatch.plant.alerts import Alert, Ending, Key, Sign
from cellwatch.plant.layout import Scope
from cellwatch.store import health, notices, runs
from cellwatch.store.tables import utc_now

FREQUENT_JOBS = ("sync", "score")  # tried again within a minute, so one failure is no news
STEADY_FOR = timedelta(minutes=15)  # before a frequent job counts as recovered, or a channel as failing


def service_signs(db: Connection) -> Iterator[tuple[Key, Sign]]:
    for job in WATCHED_JOBS:
        if failures := _failures_in_a_row(db, job):
            of_historians = list(_dead_historians(db, failures)) if job == "sync" else []
            yield from of_historians or [(Key("job", job), _failing(failures))]
    yield from _failing_channels(db)


def service_ending(config: Config, db: Connection, alert: Alert) -> Ending | None:
    """For an alert whose sign is gone."""
    if alert.kind == "channel":
        if alert.subject not in [channel.name for channel in config.alerts.notify]:
            return "withdrawn"
        return "recovered" if notices.has_sent(db, alert.subject, since=alert.seen_at) else None
    if historian := alert.scope.name:
        successes = {source.name: source.last_success for source in health.of_all(db)}
        return _recovery(alert, successes[historian]) if historian in successes else "withdrawn"
    run = runs.last(db, alert.subject, "succeeded", "waiting")
    return _recovery(alert, run.started_at if run else None)


def last_read(config: Config, db: Connection) -> datetime | None:
    """When the last sync that reached any historian began."""
    if not config.historian or not (run := runs.last_finished(db, "sync")):
        return None
    if any(source.last_success and source.last_success >= run.started_at for source in health.of_all(db)):
        return run.started_at
    return (runs.last(db, "sync", "succeeded") or run).started_at


def is_up_to_date(config: Config, last_check: runs.Run | None) -> bool:
    """The alert job cannot tell of its own failure, so the page does."""
    patience = max(3 * timedelta(minutes=config.schedule.sync_minutes), STEADY_FOR)
    return last_check is not None and utc_now() - last_check.started_at < patience


def _failing(failures: list[runs.Run]) -> Sign:
    newest, enough = failures[0], len(failures) > 1 or failures[0].job not in FREQUENT_JOBS
    return Sign(failures[-1].started_at, newest.finished_at or newest.started_at, _cause(newest.message), enough)


def _dead_historians(db: Connection, failures: list[runs.Run]) -> Iterator[tuple[Key, Sign]]:
    """One alert each, or a second one's death would hide behind the first one's acknowledged alert."""
    for source in health.of_all(db):
        if since := source.failing_since:
            failed_twice = sum((run.finished_at or since) >= since for run in failures) > 1
            sign = Sign(since, _failing(failures).seen_at, _cause(source.error), failed_twice)
            yield Key("job", "sync", Scope("plant", source.name)), sign


def _failing_channels(db: Connection) -> Iterator[tuple[Key, Sign]]:
    for oldest in {notice.channel: notice for notice in reversed(notices.unsent(db))}.values():
        if tried_at := oldest.tried_at:
            enough = tried_at - oldest.queued_at >= STEADY_FOR
            yield Key("channel", oldest.channel), Sign(oldest.queued_at, tried_at, _cause(oldest.fault), enough)


def _cause(message: str) -> dict[str, Any]:
    return {"message": to_json(message)}


def _recovery(alert: Alert, succeeded_at: datetime | None) -> Ending | None:
    proof = STEADY_FOR if alert.subject in FREQUENT_JOBS else timedelta(0)
    return "recovered" if succeeded_at and succeeded_at - alert.seen_at >= proof else None


def _failures_in_a_row(db: Connection, job: str) -> list[runs.Run]:
    """Newest first."""
    finished = (run for run in runs.history(db, job) if run.finished_at)
    return list(takewhile(lambda run: run.outcome == "failed", finished))
