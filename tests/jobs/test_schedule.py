from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from cellwatch.jobs.schedule import is_due
from cellwatch.store import runs

OSLO = ZoneInfo("Europe/Oslo")
NOON = datetime(2026, 6, 1, 12, tzinfo=OSLO)


@pytest.fixture
def plant(new_service):
    return new_service(plant={"timezone": "Europe/Oslo"})


def work(service, job, start, step=timedelta(0), ticks=1, outcome="succeeded"):
    """When a worker that asks at every step would run the job."""
    started = []
    for tick in range(ticks):
        now = start.astimezone(UTC) + tick * step
        with time_machine.travel(now, tick=False), service.store.write() as db:
            if is_due(service.config, job, db):
                runs.finish(db, runs.claim(db, job, "schedule", "host"), outcome, "")
                started.append(now.astimezone(OSLO))
    return started


def clocks(moments):
    return [f"{moment:%d %H:%M %z}" for moment in moments]


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (datetime(2026, 10, 24, 12, tzinfo=OSLO), ["24 12:00 +0200", "25 02:30 +0200", "26 02:30 +0100"]),
        (datetime(2026, 3, 28, 12, tzinfo=OSLO), ["28 12:00 +0100", "29 03:30 +0200", "30 02:30 +0200"]),
    ],
)
def test_training_runs_once_a_night_in_the_plants_zone_across_clock_changes(plant, start, expected):
    work(plant, "sync", start)
    assert clocks(work(plant, "train", start, timedelta(minutes=30), ticks=96)) == expected


def test_missed_nights_are_caught_up_once(service):
    work(service, "sync", NOON)
    work(service, "train", NOON)
    assert len(work(service, "train", NOON + timedelta(days=3), timedelta(minutes=10), ticks=6)) == 1


def test_the_first_training_waits_for_the_first_sync(plant):
    assert work(plant, "train", NOON) == []


def test_sync_runs_every_few_minutes(plant):
    assert [moment.minute for moment in work(plant, "sync", NOON, timedelta(minutes=1), ticks=12)] == [0, 5, 10]


def test_scoring_follows_each_sync_once_and_goes_on_without_one(plant):
    work(plant, "sync", NOON)
    assert [moment.minute for moment in work(plant, "score", NOON, timedelta(minutes=1), ticks=5)] == [0]
    work(plant, "sync", NOON + timedelta(minutes=5))
    later = work(plant, "score", NOON + timedelta(minutes=5), timedelta(minutes=1), ticks=12)
    assert [moment.minute for moment in later] == [5, 15]


def test_a_failed_training_is_tried_again_ever_less_often(plant):
    work(plant, "sync", NOON)
    tries = work(plant, "train", NOON, timedelta(minutes=1), ticks=110, outcome="failed")
    assert [(moment - NOON).seconds // 60 for moment in tries] == [0, 1, 3, 11, 43, 103]


def test_a_training_that_lacks_labels_asks_again_hourly(plant):
    work(plant, "sync", NOON)
    tries = work(plant, "train", NOON, timedelta(minutes=30), ticks=5, outcome="waiting")
    assert [moment.hour for moment in tries] == [12, 13, 14]


def test_a_request_runs_the_job_once_under_the_name_of_who_asked(plant):
    work(plant, "sync", NOON)
    work(plant, "train", NOON)
    with plant.store.write() as db:
        runs.request(db, "train", "engineer1")
        runs.request(db, "train", "engineer2")
    assert len(work(plant, "train", NOON, timedelta(minutes=1), ticks=3)) == 1
    with plant.store.read() as db:
        assert [run.started_by for run in runs.history(db, "train")] == ["engineer1", "schedule"]


def test_a_run_dated_in_the_future_by_a_wrong_clock_does_not_stop_the_schedule(plant):
    work(plant, "sync", NOON + timedelta(days=365))
    assert work(plant, "sync", NOON) == [NOON]
