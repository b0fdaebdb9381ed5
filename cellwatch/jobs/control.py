"""An engineer's hand on the jobs and the models: run now, roll back, pin."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection

from cellwatch.errors import CellwatchError
from cellwatch.jobs.service import Service
from cellwatch.store import audit, models, runs
from cellwatch.store.runs import Run
from cellwatch.store.tables import utc_now

PICK_UP_WITHIN = timedelta(seconds=15)  # a worker looks every two


@dataclass(frozen=True)
class JobStatus:
    job: str
    requested: Run | None
    running: Run | None
    finished: Run | None
    succeeded: Run | None

    @property
    def is_running(self) -> bool:
        return self.running is not None and not runs.is_abandoned(self.running)

    @property
    def lacks_worker(self) -> bool:
        """A live worker would have taken the request, or the run whose process died."""
        waiting_since = self.running.lease_until if self.running else self.requested and self.requested.started_at
        if not waiting_since:
            return False
        last_seen = self.finished and self.finished.finished_at
        return utc_now() - max(waiting_since, last_seen or waiting_since) > PICK_UP_WITHIN

    @property
    def is_pending(self) -> bool:
        return bool(self.requested or self.running)


def job_status(db: Connection, job: str) -> JobStatus:
    requested, running, succeeded = (runs.last(db, job, outcome) for outcome in ("requested", "running", "succeeded"))
    return JobStatus(job, requested, running, runs.last_finished(db, job), succeeded)


def request_run(service: Service, job: str, who: str) -> None:
    with service.store.write() as db:
        if not runs.last(db, job, "requested"):
            runs.request(db, job, who)
            audit.record(db, who, "job.request", job=job)


def serve_version(service: Service, number: int, who: str, *, pinned: bool) -> None:
    """Rolls back or forward, pins or unpins. Unless pinned, it serves until the next training passes the gate."""
    with service.store.write() as db:
        version, serving = models.get(db, number), models.serving(db)
        if not version:
            raise CellwatchError("There is no model %(version)s.", version=number)
        if not version.accepted:
            raise CellwatchError("Model %(version)s did not pass the gate, and cannot serve.", version=number)
        was_pinned = models.is_pinned(db)
        models.serve(db, number, pinned=pinned)
        if not serving or serving.id != number:
            audit.record(db, who, "model.serve", version=number)
            runs.request(db, "score", who)
        if pinned != was_pinned:
            audit.record(db, who, "model.pin" if pinned else "model.unpin", version=number)


def unpin(service: Service, who: str) -> None:
    """Whichever version serves goes on serving, until the next training passes the gate."""
    with service.store.write() as db:
        if (serving := models.serving(db)) and models.is_pinned(db):
            models.serve(db, serving.id)
            audit.record(db, who, "model.unpin", version=serving.id)
