from dataclasses import replace

from cellwatch.jobs.runner import JOBS, run_job
from cellwatch.store import models
from tests.support import learnable_plant


def test_a_training_that_dies_while_it_saves_leaves_no_trace_of_its_model(service, monkeypatch):
    learnable_plant(service)
    dying = replace(JOBS["train"], function="tests.faults.dying_jobs:train_and_die_before_the_commit")
    monkeypatch.setitem(JOBS, "train", dying)
    assert run_job(service, "train", "test") == ("failed", "Its process died (exit code 9).")
    with service.store.read() as db:
        assert (models.serving(db), models.newest(db, 10), len(models.verdicts_of(db, 1))) == (None, [], 0)
