"""When jobs run. APScheduler only keeps asking; the store answers, so any number of workers agree."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import Connection

from cellwatch.config import Config
from cellwatch.errors import describe
from cellwatch.jobs.runner import JOBS, run_job
from cellwatch.jobs.service import Service
from cellwatch.store import runs
from cellwatch.store.tables import utc_now

ASK_EVERY_SECONDS = 2
FOLLOWS = {"score": ("sync", "train"), "alert": ("score",)}
FIRST_RETRY = timedelta(seconds=30)  # then four times as long after each failure
LONGEST_RETRY = timedelta(hours=1)

log = logging.getLogger(__name__)


@contextmanager
def working(service: Service) -> Iterator[None]:
    """Runs each job when it is due, on a thread of its own, until the block ends."""
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns at every tick that a long job is still busy
    stop = threading.Event()
    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    for name in JOBS:
        task = partial(run_if_due, service, name, stop)
        scheduler.add_job(task, "interval", seconds=ASK_EVERY_SECONDS, next_run_time=utc_now(), name=name)
    scheduler.start()
    try:
        yield
    finally:
        stop.set()
        scheduler.shutdown()


def run_if_due(service: Service, name: str, stop: threading.Event | None = None) -> None:
    due = partial(is_due, service.config, name)
    try:
        with service.store.read() as db:
            if not due(db):
                return
        if result := run_job(service, name, "schedule", only_if=due, stop=stop):
            log.log(logging.WARNING if result.outcome == "failed" else logging.INFO, "%s %s: %s", name, *result)
    except Exception as error:  # the store is away; the next tick asks again
        log.warning("%s could not be started. %s", name, describe(error))


def is_due(config: Config, name: str, db: Connection) -> bool:
    if running := runs.last(db, name, "running"):
        return runs.is_abandoned(running)
    if runs.last(db, name, "requested"):
        return True
    if name != "sync" and not runs.last_finished(db, "sync"):
        return False
    previous = runs.last_finished(db, name)
    return previous is None or _has_new_occasion(config, db, previous) or _is_time_to_retry(db, previous)


def last_night(clock: time, zone: ZoneInfo, now: datetime) -> datetime:
    """The newest instant at which the plant's clock first showed this time, or was put forward past it."""
    today = now.astimezone(zone).date()
    nights = (datetime.combine(today - timedelta(days=ago), clock, zone).astimezone(UTC) for ago in (0, 1, 2))
    return next(night for night in nights if night <= now)


def _has_new_occasion(config: Config, db: Connection, previous: runs.Run) -> bool:
    now, interval = utc_now(), timedelta(minutes=config.schedule.sync_minutes)
    if previous.started_at > now + runs.LEASE:  # the clock was wrong then, or is now
        return True
    if clock := {"train": config.schedule.train_at, "backup": config.backup.at}.get(previous.job):
        return previous.started_at < last_night(clock, config.plant.zone, now)
    if previous.job not in FOLLOWS:
        return previous.started_at <= now - interval
    leaders = filter(None, (runs.last_finished(db, leader) for leader in FOLLOWS[previous.job]))
    # Also without its leader, so that a hung sync does not silence the alerts.
    return previous.started_at <= now - 2 * interval or any(_ended_after(run, previous) for run in leaders)


def _ended_after(leader: runs.Run, follower: runs.Run) -> bool:
    return leader.id > follower.id or (leader.finished_at or leader.started_at) > follower.started_at


def _is_time_to_retry(db: Connection, previous: runs.Run) -> bool:
    if previous.outcome == "succeeded":
        return False
    failures = sum(run.outcome == "failed" for run in runs.history(db, previous.job, count=5))
    pause = min(FIRST_RETRY * 4 ** (failures - 1), LONGEST_RETRY) if previous.outcome == "failed" else LONGEST_RETRY
    return (previous.finished_at or previous.started_at) + pause <= utc_now()
