"""Runs of jobs. A running row is a lease: one per job, and its holder alone may commit."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Column, Connection, Index, Integer, Table, Text, func, select

from cellwatch.errors import CellwatchError
from cellwatch.language.messages import Message
from cellwatch.store.tables import Moment, Translatable, metadata, utc_now

LEASE = timedelta(seconds=30)
KEPT_FOR = timedelta(days=90)

# "waiting" is no fault: the job lacks something that time will bring, such as enough labels.
Outcome = Literal["requested", "running", "succeeded", "waiting", "failed"]

runs = Table(
    "job_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job", Text, nullable=False),
    Column("started_by", Text, nullable=False),  # "schedule", "command" or a user's name
    Column("outcome", Text, nullable=False),
    Column("message", Translatable, nullable=False, default=""),
    Column("host", Text, nullable=False, default=""),
    Column("started_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("lease_until", Moment),
    Index(None, "job", "id"),
    Index(None, "job", "outcome", "id"),
)


@dataclass(frozen=True)
class Run:
    id: int
    job: str
    started_by: str
    outcome: Outcome
    message: str
    host: str
    started_at: datetime
    finished_at: datetime | None
    lease_until: datetime | None


def history(
    db: Connection, job: str | None = None, count: int = 100, before: int | None = None, outcome: Outcome | None = None
) -> list[Run]:
    """Newest first."""
    query = select(runs).order_by(runs.c.id.desc()).limit(count)
    query = query.where(runs.c.job == job) if job else query
    query = query.where(runs.c.outcome == outcome) if outcome else query
    query = query.where(runs.c.id < before) if before else query
    return [Run(*row) for row in db.execute(query)]


def last(db: Connection, job: str, *outcomes: Outcome) -> Run | None:
    """The newest run with one of these outcomes."""
    ids = [select(func.max(runs.c.id)).where(runs.c.job == job, runs.c.outcome == outcome) for outcome in outcomes]
    query = select(runs).where(runs.c.id.in_([each.scalar_subquery() for each in ids]))
    row = db.execute(query.order_by(runs.c.id.desc())).first()
    return Run(*row) if row else None


def last_finished(db: Connection, job: str) -> Run | None:
    return last(db, job, "succeeded", "waiting", "failed")


def request(db: Connection, job: str, by: str) -> None:
    """Asks a worker to run the job soon. Asking twice runs it once."""
    if not last(db, job, "requested"):
        db.execute(runs.insert().values(job=job, started_by=by, outcome="requested", started_at=utc_now()))


def is_abandoned(run: Run) -> bool:
    return run.lease_until is not None and run.lease_until < utc_now()


def claim(db: Connection, job: str, by: str, host: str) -> int | None:
    """A new leased run, which also answers a request; None while another holds the lease."""
    if running := last(db, job, "running"):
        if not is_abandoned(running):
            return None
        finish(db, running.id, "failed", Message("Its process died or lost the store."))
    now = utc_now()
    requested = last(db, job, "requested")
    lease = {"outcome": "running", "host": host, "started_at": now, "lease_until": now + LEASE}
    insert = runs.insert().values(job=job, started_by=requested.started_by if requested else by, **lease)
    run_id = db.execute(insert.returning(runs.c.id)).scalar_one()
    db.execute(runs.delete().where(runs.c.job == job, runs.c.outcome == "requested"))
    _forget_old(db, job, now)
    return run_id


def renew(db: Connection, run_id: int) -> None:
    held = (runs.c.id == run_id) & (runs.c.outcome == "running")
    if not db.execute(runs.update().where(held).values(lease_until=utc_now() + LEASE)).rowcount:
        raise CellwatchError("This run lost its lease to another, and stops without saving more.")


def finish(db: Connection, run_id: int, outcome: Outcome, message: str) -> None:
    held = (runs.c.id == run_id) & (runs.c.outcome == "running")
    ending = {"outcome": outcome, "message": message, "finished_at": utc_now(), "lease_until": None}
    db.execute(runs.update().where(held).values(ending))


def _forget_old(db: Connection, job: str, now: datetime) -> None:
    """By id, which is indexed, so that a claim does not read all the runs that stay."""
    kept = select(runs.c.id).where(runs.c.job == job, runs.c.started_at >= now - KEPT_FOR).order_by(runs.c.id).limit(1)
    db.execute(runs.delete().where(runs.c.job == job, runs.c.id < db.scalar(kept)))
