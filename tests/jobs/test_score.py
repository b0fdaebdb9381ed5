from datetime import timedelta
from functools import cache

import pandas as pd
import pytest
from sqlalchemy import func, select

from cellwatch.jobs.score import score
from cellwatch.model.training import train
from cellwatch.store import labels, models, states, status
from cellwatch.store.tables import utc_now
from tests.model.plants import labels_of, plant
from tests.support import daily_readings, load, today


@cache
def trained():
    return train([readings := plant()], labels_of(readings, 100))


def serve_a_model(service):
    described = {name: getattr(trained(), name) for name in ("accepted", "on_trial", "figures", "settings")}
    stored = {"trained_at": utc_now(), "method": "ssnel", "seed": 0, "content": trained().model.to_bytes()}
    with service.store.write() as db:
        models.serve(db, models.add(db, trained().verdicts[:0], **stored, **described))


def stored_states(service):
    with service.store.read() as db:
        return states.load(db)


def appended_rows(service):
    with service.store.read() as db:
        return db.scalar(select(func.count()).select_from(states.states))


def scored_plant(service, **values):
    load(service, daily_readings(days=10, **{"temperature": 950.0} | values))
    serve_a_model(service)
    return score(service)


def test_without_a_model_nothing_is_scored_but_cells_are_suggested(service):
    load(service, daily_readings())
    assert "no model yet" in score(service)
    with service.store.read() as db:
        assert set(labels.suggested(db)["cell"]) == {"1101", "1102"}


def test_every_reading_gets_a_state_and_only_the_newest_is_live_and_explained(service):
    assert scored_plant(service) == "Scored 20 readings with model 1."
    scored = stored_states(service)
    assert (scored["live"] == (scored["time"] == today())).all()
    assert (scored["reasons"].notna() == scored["live"]).all()
    assert scored.query("live")["reasons"].iloc[0][0]["indicator"] == "temperature"


@pytest.mark.parametrize(("hours", "live"), [(None, 0), (200, 2)])
def test_a_state_is_live_for_as_long_as_the_plant_counts_its_reading_as_fresh(new_service, hours, live):
    service = new_service(plant={"stale_after_hours": hours})
    scored_plant(service, end=today() - timedelta(days=5))
    assert stored_states(service)["live"].sum() == live


def test_scoring_again_appends_nothing(service):
    scored_plant(service)
    assert score(service) == "Scored 0 readings with model 1."
    assert appended_rows(service) == 20


def test_a_cell_that_the_model_cannot_read_is_not_scored_over_and_over(service):
    load(service, daily_readings(["9"])[["cell", "time"]].assign(swing=5.0))
    scored_plant(service)
    before = appended_rows(service)
    score(service)
    assert appended_rows(service) == before
    assert "9" not in set(stored_states(service)["cell"])


def test_a_new_model_scores_the_newest_readings_and_leaves_the_past(service):
    scored_plant(service)
    serve_a_model(service)
    assert score(service) == "Scored 2 readings with model 2."
    scored = stored_states(service)
    assert ((scored["model"] == 2) == (scored["time"] == today())).all()


def test_a_corrected_reading_is_scored_again_and_so_is_the_newest(service):
    scored_plant(service)
    load(service, daily_readings(["1101"], days=1, end=today() - timedelta(days=1), temperature=975.0))
    assert score(service) == "Scored 2 readings with model 1."
    assert stored_states(service).query("cell == '1101'")["state"].iloc[-2] == "H"


def test_states_scored_day_by_day_equal_those_scored_at_once(new_service):
    readings = plant(cells=2, days=130, seed=3).drop(columns=["era", "ordinary", "truth"])
    readings["time"] = (readings["time"] + (today() - readings["time"].max())).dt.as_unit("s")
    at_once, by_day = new_service(), new_service()
    for service, ages in ((at_once, [0]), (by_day, [2, 1, 0])):
        serve_a_model(service)
        for age in ages:
            load(service, readings[readings["time"] <= today() - timedelta(days=age)])
            score(service)
    pd.testing.assert_frame_equal(*(stored_states(each).filter(regex="state|p_") for each in (at_once, by_day)))
    with by_day.store.read() as db:
        assert {cell.model for cell in status.of_all(db)} == {1}
