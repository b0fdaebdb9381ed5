from datetime import timedelta

import pytest

from cellwatch.errors import CellwatchError
from cellwatch.jobs import lifecycle
from cellwatch.jobs.history import load_potline
from cellwatch.plant.layout import Scope
from cellwatch.plant.life import Event
from cellwatch.store import audit, life, readings, runs, states, status
from tests.engineering import ago, give_states
from tests.support import daily_readings, load, read


@pytest.fixture
def plant(new_service):
    service = new_service()
    load(service, daily_readings(["1101", "1102", "1201"], days=10))
    return service


def phases(service, cell="1101"):
    with service.store.read() as db:
        return [(phase.stage, phase.campaign) for phase, _ in lifecycle.life_of(service, db, cell) if phase]


def ordinary_readings(service):
    with service.store.read() as db:
        return load_potline(service, db).annotate(readings.load(db))["ordinary"].sum()


def test_a_stop_entered_afterwards_shows_at_once_and_can_be_removed(service):
    load(service, daily_readings(days=10))
    lifecycle.set_stage(service, ["1101"], "stopped", ago(3), "wang")
    assert (read(service, status.of_cell, "1101").stage, ordinary_readings(service)) == ("stopped", 16)
    lifecycle.remove_stage(service, read(service, life.all_stage_changes)[0].id, "li")
    assert read(service, status.of_cell, "1101").stage == "running"
    assert [(row.who, row.action) for row in read(service, audit.newest, 5)] == [
        ("li", "stage.remove"),
        ("wang", "stage.set"),
    ]


def test_a_start_up_that_ended_by_itself_stays_ended_when_the_cell_is_stopped_years_later(plant):
    for stage, days in [("start-up", 900), ("stopped", 20), ("start-up", 5)]:
        lifecycle.set_stage(plant, ["1101"], stage, ago(days), "wang")
    assert phases(plant) == [("start-up", 1), ("running", 1), ("stopped", 1), ("start-up", 2), ("running", 2)]


def test_a_second_stage_for_the_same_time_replaces_the_first(plant):
    for stage in ("stopped", "start-up", "start-up"):
        lifecycle.set_stage(plant, ["1101"], stage, ago(3), "wang")
    assert [change.stage for change in read(plant, life.all_stage_changes)] == ["start-up"]


def test_one_unknown_cell_refuses_the_whole_entry(plant):
    with pytest.raises(CellwatchError, match="no cell 1109"):
        lifecycle.set_stage(plant, ["1101", "1109"], "stopped", ago(3), "wang")
    assert read(plant, life.all_stage_changes) == []


def test_a_stage_from_a_source_can_be_overruled_but_not_removed(plant):
    load(plant, daily_readings(["1101"], days=2, stage="stopped"))
    with pytest.raises(CellwatchError, match="comes from a source"):
        lifecycle.remove_stage(plant, read(plant, life.all_stage_changes)[0].id, "wang")
    lifecycle.set_stage(plant, ["1101"], "running", ago(1), "wang")
    assert phases(plant) == [("running", 0)]


def test_an_outage_is_entered_once_ended_and_removed(service):
    load(service, daily_readings(["1101", "1201"], days=10))
    for _ in range(2):
        lifecycle.add_event(service, Event("outage", ago(4), scope=Scope("section", "1-1"), author="wang"))
    [event] = read(service, life.all_events)
    assert (read(service, status.of_cell, "1101").outage, ordinary_readings(service)) == (True, 15)
    lifecycle.end_outage(service, event.id, ago(2), "wang")
    assert (read(service, status.of_cell, "1101").outage, ordinary_readings(service)) == (False, 18)
    lifecycle.remove_event(service, event.id, "wang")
    assert ordinary_readings(service) == 20
    with pytest.raises(CellwatchError, match="already been removed"):
        lifecycle.remove_event(service, event.id, "wang")


def test_an_outage_of_a_few_hours_covers_the_reading_of_its_day(plant):
    lifecycle.add_event(plant, Event("outage", ago(4) + timedelta(hours=10), ago(4) + timedelta(hours=14)))
    assert ordinary_readings(plant) == 27


def test_a_planned_change_has_only_the_newest_states_of_its_cells_worked_out_again(plant):
    give_states(plant, {"1101": "FFF", "1201": "FFF"})
    lifecycle.add_event(plant, Event("change", ago(4), scope=Scope("section", "1-1"), author="wang"))
    assert read(plant, states.unscored_spans)[["cell", "first", "last"]].values.tolist() == [["1101", ago(0), ago(0)]]
    assert read(plant, runs.last, "score", "requested").started_by == "wang"


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (Event("outage", ago(2), ago(3)), "end after it begins"),
        (Event("change", ago(3), ago(2)), "has no end"),
        (Event("outage", ago(20000)), "before 1990"),
        (Event("outage", ago(2), scope=Scope("room", "7")), "no room 7"),
    ],
)
def test_a_senseless_event_is_refused_with_its_cause(plant, event, message):
    with pytest.raises(CellwatchError, match=message):
        lifecycle.add_event(plant, event)
    assert read(plant, life.all_events) == []
