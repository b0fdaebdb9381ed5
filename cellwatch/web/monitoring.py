"""For load balancers and Prometheus. All figures come from the store, so every host gives the same."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from flask import Blueprint, Response
from prometheus_client import Metric, generate_latest
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from cellwatch.jobs.runner import JOBS
from cellwatch.plant.alerts import Kind
from cellwatch.plant.status import Condition
from cellwatch.store import alerts, health, models, notices, runs, status
from cellwatch.store.tables import utc_now
from cellwatch.web.access import public, requires
from cellwatch.web.context import service

blueprint = Blueprint("monitoring", __name__)


@blueprint.get("/healthz")
@public
def healthz() -> Response:
    """Says only whether this server can read its store."""
    try:
        with service().store.read() as db:
            status.version(db)
    except SQLAlchemyError:
        return Response("unavailable\n", 503, mimetype="text/plain")
    return Response("ok\n", mimetype="text/plain")


@blueprint.get("/metrics")
@requires("viewer")
def metrics() -> Response:
    with service().store.read() as db:
        return Response(generate_latest(StoreFigures(db)), mimetype="text/plain; version=0.0.4")


@dataclass(frozen=True)
class StoreFigures:
    db: Connection

    def collect(self) -> list[Metric]:
        return [metric for part in (_data, _sources, _jobs, _alerts, _model) for metric in part(self.db, utc_now())]


def _data(db: Connection, now: datetime) -> Iterator[Metric]:
    cells = status.of_all(db)
    newest = max((cell.time for cell in cells if cell.time), default=None)
    conditions = Counter(cell.condition(now) for cell in cells)
    yield _gauge("data_age_seconds", "Age of the newest reading.", (now - newest).total_seconds() if newest else None)
    yield _gauges("cells", "Cells by what the overview shows.", "condition", _all_of(Condition, conditions))
    yield _gauge("flagged_cells", "Cells with a value outside its range.", sum(bool(cell.flags) for cell in cells))


def _sources(db: Connection, now: datetime) -> Iterator[Metric]:
    known = health.of_all(db)
    successes = {each.name: each.last_success.timestamp() if each.last_success else 0 for each in known}
    ages = {each.name: lag.total_seconds() for each in known if (lag := each.lag(now)) is not None}
    yield _gauges("source_up", "0 if its last read failed.", "source", {each.name: not each.error for each in known})
    yield _gauges("source_last_success_timestamp_seconds", "Its last good read, or 0.", "source", successes)
    yield _gauges("source_data_age_seconds", "Age of its newest row.", "source", ages)


def _jobs(db: Connection, now: datetime) -> Iterator[Metric]:
    # Not "job", which Prometheus keeps for the target's own name.
    last = {job: runs.last_finished(db, job) for job in JOBS}
    good = {job: runs.last(db, job, "succeeded") for job in JOBS}
    failed = {job: bool(run and run.outcome == "failed") for job, run in last.items()}
    spans = {job: _end_of(run) - run.started_at.timestamp() for job, run in good.items() if run}
    yield _gauges("job_failed", "1 if the job's last run failed.", "name", failed)
    yield _gauges("job_last_run_timestamp_seconds", "End of its last run, or 0.", "name", _ends(last))
    yield _gauges("job_last_success_timestamp_seconds", "End of its last good run, or 0.", "name", _ends(good))
    yield _gauges("job_duration_seconds", "Length of its last good run.", "name", spans)


def _alerts(db: Connection, now: datetime) -> Iterator[Metric]:
    kinds = Counter(alert.kind for alert in alerts.open_now(db))
    yield _gauges("open_alerts", "Open alerts.", "kind", _all_of(Kind, kinds))
    yield _gauge("unacknowledged_alerts", "Open alerts that wait for somebody.", alerts.count_raised(db, now))
    yield _gauge("undelivered_notifications", "Notifications still to be sent.", notices.count_unsent(db))


def _model(db: Connection, now: datetime) -> Iterator[Metric]:
    model = models.serving(db)
    age, figures = ((now - model.trained_at).total_seconds(), model.figures) if model else (None, {})
    yield _gauge("model_version", "The serving model, or 0.", model.id if model else 0)
    yield _gauge("model_age_seconds", "Time since it was trained.", age)
    yield _gauge("model_on_trial", "1 if it has not clearly beaten chance.", model.on_trial if model else None)
    yield _gauge("model_macro_f1", "Its agreement with held-out labels.", figures.get("macro_f1"))
    yield _gauge("model_labels", "Labels that it learnt from.", figures.get("labels"))


def _end_of(run: runs.Run) -> float:
    return (run.finished_at or run.started_at).timestamp()


def _ends(of_job: Mapping[str, runs.Run | None]) -> dict[str, float]:
    return {job: _end_of(run) if run else 0 for job, run in of_job.items()}


def _all_of(choices: object, counts: Counter) -> dict[str, float]:
    return {choice: counts[choice] for choice in get_args(choices)}


def _gauge(name: str, meaning: str, value: float | None) -> Metric:
    """An unknown value has no sample, since a zero would look healthy."""
    metric = Metric(f"cellwatch_{name}", meaning, "gauge")
    if value is not None:
        metric.add_sample(metric.name, {}, float(value))
    return metric


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    metric = _gauge(name, meaning, None)
    for key, value in values.items():
        metric.add_sample(metric.name, {label: key}, float(value))
    return metric
