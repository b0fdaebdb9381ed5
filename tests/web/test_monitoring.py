from datetime import timedelta

import pandas as pd
import pytest
import time_machine
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from cellwatch.plant.alerts import Alert
from cellwatch.plant.layout import Scope
from cellwatch.store import alerts, health, models, notices, runs
from cellwatch.store.tables import utc_now
from tests.support import daily_readings, load, today


def figures(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([each.name.removeprefix("cellwatch_"), *each.labels.values()]): each.value for each in samples}


def test_healthz_says_only_whether_the_store_can_be_read(service, stranger):
    answer = stranger.get("/healthz")
    assert (answer.status_code, answer.text, "Set-Cookie" in answer.headers) == (200, "ok\n", False)
    with service.store.write() as db:
        db.execute(text("DROP TABLE facts"))
    answer = stranger.get("/healthz")
    assert (answer.status_code, answer.text) == (503, "unavailable\n")


def test_an_empty_store_does_not_look_fresh(viewer):
    found = figures(viewer)
    assert "data_age_seconds" not in found
    assert found["model_version"] == found["job_last_success_timestamp_seconds backup"] == 0


def test_data_ages_by_the_clock_although_no_job_runs(service, viewer):
    load(service, daily_readings(temperature=950.0))
    with time_machine.travel(today() + timedelta(days=10), tick=False):
        found = figures(viewer)
    assert (found["data_age_seconds"], found["cells stale"], found["flagged_cells"]) == (10 * 86400, 2, 2)


def test_each_historian_is_reported_without_its_error(service, viewer):
    with service.store.write() as db:
        health.follow_config(db, ["daily", 'the "lab"'])
        health.save_progress(db, "daily", {}, utc_now() - timedelta(days=2))
        health.record_success(db, "daily")
        health.record_failure(db, 'the "lab"', "refused")
    found = figures(viewer)
    assert (found["source_up daily"], found['source_up the "lab"']) == (1, 0)
    assert found["source_data_age_seconds daily"] == pytest.approx(2 * 86400, abs=600)
    assert 'source_data_age_seconds the "lab"' not in found


def test_jobs_alerts_and_the_model_are_reported(service, viewer):
    now = utc_now()
    with service.store.write() as db:
        for job, outcome in [("backup", "succeeded"), ("backup", "failed"), ("train", "waiting")]:
            runs.finish(db, runs.claim(db, job, "schedule", "host"), outcome, "")
        notices.queue(db, "mail", [alerts.add(db, Alert("job", "backup", Scope(), "", now, now, now))])
        version = {"trained_at": now, "method": "ssnel", "seed": 0, "accepted": True, "on_trial": False}
        judged = pd.DataFrame(columns=models.verdicts.c.keys())
        models.serve(db, models.add(db, judged, **version, figures={"macro_f1": 0.7}, settings={}, content=b""))
    found = figures(viewer)
    assert (found["job_failed backup"], found["job_failed train"]) == (1, 0)
    assert found["job_last_success_timestamp_seconds backup"] == pytest.approx(now.timestamp(), abs=600)
    assert (found["open_alerts job"], found["open_alerts state"], found["undelivered_notifications"]) == (1, 0, 1)
    assert (found["model_version"], found["model_macro_f1"]) == (1, 0.7)
