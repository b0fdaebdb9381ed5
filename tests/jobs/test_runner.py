import multiprocessing
import os
import threading
from datetime import timedelta

import pytest
import time_machine

from cellwatch.jobs.runner import JOBS, Job, run_job
from cellwatch.language import speaking
from cellwatch.language.messages import translated
from cellwatch.store import facts, runs
from cellwatch.store.tables import utc_now


@pytest.fixture
def run(monkeypatch):
    def run(service, function, seconds=120, **options):
        monkeypatch.setitem(JOBS, "sync", Job(f"tests.jobs.sample_jobs:{function}", timedelta(seconds=seconds)))
        return run_job(service, "sync", "test", **options)

    return run


def recorded(service):
    with service.store.read() as db:
        return [(each.outcome, each.message) for each in reversed(runs.history(db))]


def noted_process(service):
    with service.store.read() as db:
        return facts.get(db, "process")


def test_a_job_runs_in_a_child_process_and_is_recorded(service, run):
    assert run(service, "note_process") == ("succeeded", "Noted.")
    assert recorded(service) == [("succeeded", "Noted.")]
    assert noted_process(service) not in (None, os.getpid())


@pytest.mark.parametrize(
    ("function", "seconds", "message"),
    [
        ("hang", 1, "It was ended after its time limit of 0:00:01."),
        ("crash", 120, "Its process died (exit code 9)."),
        ("fail", 120, "OSError: No space left on device"),
    ],
)
def test_a_job_that_goes_wrong_is_ended_and_recorded(new_service, run, function, seconds, message):
    service = new_service()
    run(service, function, seconds)
    assert recorded(service) == [("failed", message)]
    assert multiprocessing.active_children() == []


def test_a_failure_stays_translatable_on_its_way_from_the_child_to_the_store(service, run):
    run(service, "refuse")
    [(_outcome, message)] = recorded(service)
    with speaking("zh"):
        assert translated(message) == "没有电解槽 100%。"


def test_stopping_the_worker_ends_its_job(new_service, run):
    stop = threading.Event()
    stop.set()
    assert "worker was stopped" in run(new_service(), "hang", stop=stop).message


def test_a_job_that_lost_its_lease_cannot_commit(service, run):
    assert "lost its lease" in run(service, "write_after_losing_the_lease").message
    assert noted_process(service) is None
    assert recorded(service) == [("failed", "Taken over.")]


def test_a_job_does_not_start_while_another_worker_holds_its_lease(service, run):
    with service.store.write() as db:
        runs.claim(db, "sync", "test", "another host")
    assert run(service, "note_process") is None


def test_a_dead_workers_run_is_recorded_and_the_job_runs_again(service, run):
    with time_machine.travel(utc_now() - 2 * runs.LEASE), service.store.write() as db:
        runs.claim(db, "sync", "test", "another host")
    run(service, "note_process")
    assert recorded(service) == [("failed", "Its process died or lost the store."), ("succeeded", "Noted.")]


def test_a_new_run_forgets_only_its_own_jobs_runs_of_over_ninety_days_ago(service):
    for job, age in [("train", 200), ("sync", 91), ("sync", 89), ("sync", 0)]:
        with time_machine.travel(utc_now() - timedelta(days=age)), service.store.write() as db:
            runs.finish(db, runs.claim(db, job, "test", "host"), "succeeded", f"{job} {age}")
    assert [message for _outcome, message in recorded(service)] == ["train 200", "sync 89", "sync 0"]
