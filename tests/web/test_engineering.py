from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

from cellwatch.jobs.runner import JOBS
from cellwatch.jobs.train import train
from cellwatch.language.messages import Message, joined
from cellwatch.store import audit, labels, life, models, ranges, runs, wording
from cellwatch.store.tables import utc_now
from tests.engineering import add_version, ago, busy_plant, figures
from tests.support import daily_readings, learnable_plant, load, read
from tests.web.support import text_of

PAGES = [
    "",
    "/labels",
    "/labels/settled",
    "/labels/operators",
    "/models",
    "/ranges",
    "/ranges/temperature",
    "/ranges/swing?lower=0&upper=9",
    "/stages?cell=1101",
    "/events",
    "/jobs?failed=1",
    "/wording",
]
RANGE = {"lower": "915", "upper": "924", "stage": "running", "since": "", "reason": "new recipe"}


@pytest.fixture
def store_kind():
    """The queries behind these pages are tested on both stores in tests/jobs."""
    return "sqlite"


@pytest.fixture
def doubted(service):
    return busy_plant(service)


def page(client, path=""):
    response = client.get(f"/engineering{path}")
    assert response.status_code == 200, path
    return text_of(response)


def submit(client, path, **fields):
    """The page that a successful form leads to."""
    response = client.post(f"/engineering{path}", data=fields)
    assert response.status_code == 302, text_of(response)
    return text_of(client.get(response.location))


def finish(service, job, outcome="succeeded", message=""):
    with service.store.write() as db:
        runs.finish(db, runs.claim(db, job, "schedule", "host"), outcome, message)


def wall(moment):
    return moment.tz_convert("Asia/Shanghai").strftime("%Y-%m-%dT%H:%M")


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_every_page_opens_on_an_empty_and_on_a_busy_store_in_both_languages(new_service, client_of, kind):
    service = new_service(kind)
    engineer = client_of(service, "engineer")
    assert all("Today" in page(engineer, path) for path in PAGES)
    busy_plant(service)
    engineer.get("/engineering?lang=zh")
    assert all("今日" in page(engineer, path) for path in PAGES)


def test_home_lists_what_needs_the_engineer(service, engineer, doubted):
    finish(service, "train", "failed", "Out of memory.")
    text = page(engineer)
    needs = ["worker is not running", "Failed: Training Out of memory.", "4 ranges are provisional"]
    assert [need for need in [*needs, "2 labels are doubted", "1 cell is silent"] if need not in text] == []


def test_home_is_calm_only_when_all_is_well(new_service, client_of):
    service = new_service(ranges={"temperature": [915, 930]})
    load(service, daily_readings()[["cell", "time", "temperature"]])
    with service.store.write() as db:
        labels.append_unseen(db, daily_readings().assign(label="F", operator="zhao"))
    add_version(service, figures=figures(0.7))
    for job in JOBS:
        finish(service, job)
    engineer = client_of(service, "engineer")
    assert "Nothing needs you today" in page(engineer)
    finish(service, "sync", "failed")
    assert "The historian cannot be read" in page(engineer)


def test_a_proposal_leads_to_its_preview_and_goes_when_taken_up(new_service, client_of):
    service = new_service(ranges={"temperature": [915, 930]})
    load(service, daily_readings([str(1101 + n) for n in range(10)], days=24, temperature=[940, 945, 950] * 80))
    engineer = client_of(service, "engineer")
    assert "It flags 100% of recent values. These suggest 940–950 °C." in page(engineer, "/ranges")
    preview = page(engineer, "/ranges/temperature?lower=940&upper=950")
    assert "Readings flagged 240 (100.0%) 0 (0.0%)" in preview
    assert "This overrides the config file's 915–930 °C" in preview
    after = submit(engineer, "/ranges/temperature", **RANGE | {"lower": "940", "upper": "950"})
    assert "no longer fits" not in after
    assert "The config file's 915–930 °C has no effect here" in after


def test_a_range_is_set_ended_and_withdrawn_under_the_engineers_name(service, engineer, doubted):
    text = submit(engineer, "/ranges/temperature", **RANGE, place="section:1-1")
    assert "Temperature Section 1-1 915–924 °C Entered by engineer" in text
    assert "Set a range Temperature 915–924 °C · Section 1-1 · Running · “new recipe” engineer" in text
    [entry] = read(service, ranges.all_entries)
    assert "Ended Temperature Section 1-1" in submit(engineer, f"/ranges/{entry.id}/end")
    assert "Ended Temperature Section 1-1" not in submit(engineer, f"/ranges/{entry.id}/withdraw")


@pytest.mark.parametrize(
    ("path", "typed", "message"),
    [
        ("/ranges/temperature", RANGE | {"lower": "91,5"}, "Enter a number"),
        ("/ranges/temperature", RANGE | {"upper": "nan"}, "below the upper limit"),
        ("/ranges/temperature", RANGE | {"since": "yesterday"}, "is not a time"),
        ("/ranges/temperature", RANGE | {"cell": "1201", "place": "section:1-1"}, "Cell 1201 is not in Section 1-1"),
        ("/ranges/temperature", RANGE | {"reason": "x" * 501}, "at most 500 characters"),
        ("/stages", {"cells": "1101, 9999", "stage": "start-up", "since": "2026-03-01T08:00"}, "no cell 9999"),
        ("/stages", {"cells": " , ", "stage": "running", "since": "2026-03-01T08:00"}, "at least one cell"),
        ("/events", {"since": "2026-03-02T08:00", "until": "2026-03-01T08:00", "note": "rectifier"}, "must end after"),
        ("/wording", {"L.word": "Normal", "H.definition": "Too calm"}, "three different words"),
        ("/wording", {"L.word": "x" * 25, "H.definition": "Too calm"}, "at most 24 characters"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved_or_lost(service, engineer, path, typed, message):
    load(service, daily_readings(["1101", "1201"]))
    before = read(service, audit.newest, 1)
    response = engineer.post(f"/engineering{path}", data=typed)
    assert response.status_code == 400
    assert message in text_of(response)
    shapes = ('value="{}" name', 'value="{}" selected', 'value="{}" ', ">{}</textarea>")
    assert [text for text in typed.values() if not any(shape.format(text) in response.text for shape in shapes)] == []
    assert read(service, audit.newest, 1) == before


def test_a_silent_cell_is_marked_as_stopped_afterwards(service, engineer, doubted):
    assert "Silent, but not marked as stopped 1202" in page(engineer, "/stages")
    text = submit(engineer, "/stages", cells="1202", stage="stopped", since=wall(ago(7)))
    assert "Silent, but" not in text
    assert "Campaign 1 · Entered by engineer" in text
    [change] = read(service, life.all_stage_changes)
    assert change.since == ago(7)
    assert "Silent, but" in submit(engineer, f"/stages/{change.id}/remove", cell="1202")


def test_an_outage_waits_on_the_home_page_until_it_is_ended(service, engineer, doubted):
    submit(engineer, "/events", kind="outage", place="room:1", since=wall(ago(2)), note="<b>rectifier</b>")
    assert "Room 1: an outage has no end" in page(engineer)
    assert "<b>rectifier</b>" in page(engineer, "/events")
    [event] = read(service, life.all_events)
    refused = engineer.post(f"/engineering/events/{event.id}/end", data={"ended": wall(ago(3))})
    assert (refused.status_code, f'value="{wall(ago(3))}"' in refused.text) == (400, True)
    submit(engineer, f"/events/{event.id}/end", ended=wall(ago(1)))
    assert "has no end" not in page(engineer)
    assert "No outage or planned change is on record" in submit(engineer, f"/events/{event.id}/remove")
    assert "already been removed" in submit(engineer, f"/events/{event.id}/remove")


def test_a_corrected_label_moves_to_the_settled_and_counts_against_its_operator(service, engineer, doubted):
    assert "Operator zhao Note dark crust Measured superheat 9 °C Most likely L" in page(engineer, "/labels")
    assert "is settled: L." in submit(engineer, f"/labels/{doubted[0]}", label="L")
    assert "No label is doubted" in submit(engineer, f"/labels/{doubted[1]}", label="F")
    assert "Settled as L Unstable · engineer" in page(engineer, "/labels/settled")
    assert "zhao 92% 11 of 12 58% 12" in page(engineer, "/labels/operators")


def test_a_real_training_shows_its_figures(service, engineer):
    learnable_plant(service)
    train(service)
    measured = read(service, models.serving).figures
    assert f"{measured['macro_f1']:.2f} Macro-F1" in page(engineer, "/models")
    assert " ".join(map(str, measured["confusion"][1])) in page(engineer, "/models/1")
    assert f"{measured['operators']['op1']['agreement']:.0%}" in page(engineer, "/labels/operators")


def test_measured_superheat_is_shown_where_there_is_any(service, engineer):
    add_version(service, figures=figures(0.6, superheat={"labels": 3, "median": {"L": 14.0}, "correlation": None}))
    assert "F Normal – L Unstable 14.0 °C From 3 measurements." in page(engineer, "/models")


def test_a_model_is_rolled_back_pinned_and_unpinned(service, engineer, doubted):
    assert "Model 1 Serving Pinned" in submit(engineer, "/models/1/serve", pinned="1")
    assert "Model 1 is pinned" in page(engineer)
    assert "Model 1 Serving Pinned" not in submit(engineer, "/models/unpin")
    assert "There is no model 9" in submit(engineer, "/models/9/serve")
    assert engineer.get("/engineering/models/9").status_code == 404


def test_retraining_says_so_when_no_worker_picks_it_up(service, engineer):
    assert "waits for a worker" in submit(engineer, "/models/retrain")
    with time_machine.travel(utc_now() + timedelta(seconds=20)):
        assert "No worker has picked up the request" in page(engineer, "/models")
    finish(service, "train", "waiting", "5 more L are needed.")
    assert "The last training made no model. 5 more L are needed." in page(engineer, "/models")


def test_job_history_is_filtered_and_paged_and_a_job_can_be_run_now(service, engineer):
    finish(service, "backup", "failed", "The disk is full.")
    for number in range(31):
        finish(service, "sync", message=f"Run {number}.")
    history = page(engineer, "/jobs").partition("History")[2]
    assert ("Run 1." in history, "Run 0." in history, "Older" in history) == (True, False, True)
    assert "Run 0." in page(engineer, "/jobs?before=3")
    assert "Run " not in page(engineer, "/jobs?failed=1").partition("History")[2]
    assert "Backup Requested" in submit(engineer, "/jobs/backup")
    assert read(service, runs.last, "backup", "requested").started_by == "engineer"


def test_a_jobs_message_is_in_its_readers_language_and_its_values_stay_text(service, engineer):
    cause = Message("There is no SQLite file %(path)s.", path=Path("<b>100%"))
    finish(service, "sync", "failed", joined([Message("%(name)s failed: %(why)s", name="Models", why=cause), "Also."]))
    assert "Models failed: There is no SQLite file <b>100%. Also." in page(engineer, "/jobs")
    assert "Models 读取失败：没有 SQLite 文件 <b>100%。 Also." in page(engineer, "/jobs?lang=zh")


def test_wording_saves_only_what_was_edited_and_an_empty_field_brings_back_the_default(service, engineer):
    submit(engineer, "/wording?written_in=zh", **{"L.word": "热槽"})
    assert read(service, wording.load).own == {"L.word": {"zh": "热槽"}}
    stale_page = {"L.word": "不稳定", "was.L.word": "不稳定", "H.word": "冷槽"}
    submit(engineer, "/wording?written_in=zh", **stale_page)
    assert "L.word (zh) · “热槽”" in submit(engineer, "/wording?written_in=zh", **{"H.word": ""})
    assert read(service, wording.load).own == {"L.word": {"zh": "热槽"}}
