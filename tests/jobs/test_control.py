from datetime import timedelta

import pytest
import time_machine

from cellwatch.errors import CellwatchError
from cellwatch.jobs import control
from cellwatch.store import audit, models, runs
from cellwatch.store.tables import utc_now
from tests.engineering import add_version


def training(service):
    with service.store.read() as db:
        return control.job_status(db, "train")


def later(seconds):
    return time_machine.travel(utc_now() + timedelta(seconds=seconds))


def test_a_request_that_nobody_picks_up_shows_that_no_worker_runs(new_service):
    service = new_service()
    control.request_run(service, "train", "wang")
    assert not training(service).lacks_worker
    with later(20):
        assert training(service).lacks_worker


def test_a_request_behind_a_live_run_only_waits_until_that_run_dies(new_service):
    service = new_service()
    with service.store.write() as db:
        runs.claim(db, "train", "schedule", "host")
    control.request_run(service, "train", "wang")
    with later(20):
        assert not training(service).lacks_worker
    with later(60):
        assert training(service).lacks_worker


def test_rolling_back_pins_if_asked_has_cells_scored_again_and_is_audited(service):
    first, _ = add_version(service), add_version(service)
    control.serve_version(service, first, "wang", pinned=True)
    with service.store.read() as db:
        assert (models.serving(db).id, models.is_pinned(db)) == (first, True)
        assert runs.last(db, "score", "requested")
    control.unpin(service, "wang")
    with service.store.read() as db:
        assert (models.serving(db).id, models.is_pinned(db)) == (first, False)
        assert [row.action for row in audit.newest(db, 9)] == ["model.unpin", "model.pin", "model.serve"]


def test_a_refused_model_cannot_be_made_to_serve(new_service):
    service = new_service()
    refused = add_version(service, serves=False, accepted=False)
    with pytest.raises(CellwatchError, match="did not pass the gate"):
        control.serve_version(service, refused, "wang", pinned=False)
