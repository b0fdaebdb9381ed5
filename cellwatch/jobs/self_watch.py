"""The service's own troubles: jobs that fail, and notifications that do not get through."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import takewhile

from sqlalchemy import Connection

from cellwatch.config import Config
from cellwatch.plant.alert_words import WATCHED_JOBS
from cellwatch.plant.alerts import Alert, Ending, Key, Sign
from cellwatch.store import notices, runs
from cellwatch.store.tables import utc_now

FREQUENT_JOBS = ("sync", "score")  # tried again within a minute, so one failure is no news
STEADY_FOR = timedelta(minutes=15)  # before a frequent job counts as recovered, or a channel as failing


def service_signs(db: Connection) -> Iterator[tuple[Key, Sign]]:
    for job in WATCHED_JOBS:
        if failures := _failures_in_a_row(db, job):
            newest, enough = failures[0], len(failures) > 1 or job not in FREQUENT_JOBS
            seen_at = newest.finished_at or newest.started_at
            yield Key("job", job), Sign(failures[-1].started_at, seen_at, {"message": newest.message}, enough)
    for oldest in {notice.channel: notice for notice in reversed(notices.unsent(db))}.values():
        if tried_at := oldest.tried_at:
            enough = tried_at - oldest.queued_at >= STEADY_FOR
            yield Key("channel", oldest.channel), Sign(oldest.queued_at, tried_at, {"message": oldest.fault}, enough)


def service_ending(config: Config, db: Connection, alert: Alert) -> Ending | None:
    """For an alert whose sign is gone."""
    if alert.kind == "channel":
        if alert.subject not in [channel.name for channel in config.alerts.notify]:
            return "withdrawn"
        return "recovered" if notices.has_sent(db, alert.subject, since=alert.seen_at) else None
    if not (run := runs.last_finished(db, alert.subject)):
        return None
    is_steady = alert.subject not in FREQUENT_JOBS or run.started_at - alert.seen_at >= STEADY_FOR
    return "recovered" if is_steady else None


def is_up_to_date(config: Config, last_check: runs.Run | None) -> bool:
    """The alert job cannot tell of its own failure, so the page does."""
    patience = max(3 * timedelta(minutes=config.schedule.sync_minutes), STEADY_FOR)
    return last_check is not None and utc_now() - last_check.started_at < patience


def _failures_in_a_row(db: Connection, job: str) -> list[runs.Run]:
    """Newest first."""
    finished = (run for run in runs.history(db, job) if run.finished_at)
    return list(takewhile(lambda run: run.outcome == "failed", finished))
