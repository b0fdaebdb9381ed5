from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from cellwatch.jobs.history import load_potline
from cellwatch.jobs.refresh import refresh
from cellwatch.plant.life import Event, StageChange
from cellwatch.plant.ranges import Range
from cellwatch.store import life, ranges, states, status
from cellwatch.store.frames import insert_frame
from cellwatch.store.tables import utc_now
from tests.support import at, daily_readings, load, today

CELLS = [str(1101 + number) for number in range(20)]
DAY = timedelta(days=1)


def plant_at(temperature, days, end=None):
    readings = daily_readings(CELLS, days, end)
    return readings.assign(temperature=np.random.default_rng(0).normal(temperature, 2, len(readings)).round())


def temperature_limits(service):
    with service.store.read() as db:
        potline = load_potline(service, db)
    limits = potline.limits(potline.annotate(daily_readings(days=1)), "temperature")
    return tuple(limits.iloc[0][["lower", "upper", "provisional"]])


def proposals(service):
    with service.store.read() as db:
        return ranges.proposals(db)


def status_of(service, cell="1101"):
    with service.store.read() as db:
        return status.of_cell(db, cell)


def give_states(service, letters, end=None):
    rows = daily_readings(["1101"], len(letters), end)[["cell", "time"]].assign(state=list(letters))
    with service.store.write() as db:
        details = {"p_H": 0.1, "p_F": 0.2, "p_L": 0.7, "model": 1, "doubt": "", "live": True, "scored_at": today()}
        insert_frame(db, states.states, rows.assign(**details))
    refresh(service)


def test_the_papers_range_stays_until_there_is_enough_history(service):
    load(service, plant_at(951, days=5))
    assert temperature_limits(service) == (916, 929, True)


def test_a_range_that_plainly_misfits_is_replaced_once_and_then_only_proposed(service):
    load(service, plant_at(951, days=20, end=at("2015-07-20")))
    assert temperature_limits(service) == (947, 955, True)
    assert proposals(service) == []
    load(service, plant_at(961, days=40, end=at("2015-08-30")))
    assert temperature_limits(service) == (947, 955, True)
    assert [(each.indicator, each.lower, each.upper) for each in proposals(service)] == [("temperature", 957, 965)]


def test_a_range_that_fitted_at_first_never_drifts_and_its_proposal_goes_when_taken_up(new_service):
    service = new_service()
    load(service, plant_at(922, days=20, end=today() - 40 * DAY))
    load(service, plant_at(951, days=40))
    assert temperature_limits(service) == (916, 929, True)
    [proposal] = proposals(service)
    with service.store.write() as db:
        ranges.add(db, Range("temperature", proposal.lower, proposal.upper, "engineer", since=today()))
    refresh(service)
    assert (temperature_limits(service), proposals(service)) == ((947, 955, False), [])


def test_a_configured_range_is_never_replaced(new_service):
    service = new_service(ranges={"temperature": [900, 910]})
    load(service, plant_at(951, days=20))
    assert temperature_limits(service) == (900, 910, False)


def test_an_outage_does_not_shape_a_fitted_range(new_service):
    service = new_service()
    with service.store.write() as db:
        life.add_event(db, Event("outage", today() - 4 * DAY))
    load(service, pd.concat([plant_at(951, days=20, end=today() - 5 * DAY), plant_at(900, days=5)]))
    assert temperature_limits(service) == (947, 955, True)


def test_a_status_says_since_when_a_value_has_been_out_on_this_side(service):
    load(service, daily_readings(["1101"], temperature=[922, 910, 935, np.nan, 936]))
    [flag] = status_of(service).flags
    assert (flag["value"], flag["since"], flag["readings"]) == (936, (today() - 2 * DAY).timestamp(), 2)


@pytest.mark.parametrize(("age", "holds"), [(7, True), (8, False)])
def test_a_lab_value_holds_for_a_limited_time(new_service, age, holds):
    service = new_service()
    load(service, daily_readings(["1101"], days=age + 1, molecular_ratio=[2.7] + [np.nan] * age))
    current = status_of(service)
    assert ("molecular_ratio" in current.measurements, bool(current.flags)) == (holds, holds)


def test_a_status_says_since_when_its_state_has_lasted(service):
    load(service, daily_readings())
    assert status_of(service).condition(utc_now()) == "no_state"
    give_states(service, "LFFLL")
    current = status_of(service)
    assert (current.condition(utc_now()), current.state_since, current.state_readings) == ("L", today() - DAY, 2)


def test_missing_data_never_looks_normal(new_service):
    service = new_service()
    load(service, daily_readings(days=10))
    give_states(service, "FFFFF", end=today() - 5 * DAY)
    assert status_of(service).condition(utc_now()) == "no_state"
    give_states(service, "FFFFF")
    assert status_of(service).condition(today() + 2 * DAY) == "F"
    assert status_of(service).condition(today() + 3 * DAY) == "stale"


def test_rows_with_nothing_usable_do_not_keep_a_cell_fresh(new_service):
    service = new_service()
    load(service, daily_readings(days=10)[["cell", "time"]].assign(temperature=([922.0] * 5 + [np.nan] * 5) * 2))
    assert status_of(service).condition(utc_now()) == "stale"


def test_a_cell_that_fell_silent_long_ago_keeps_its_last_values(service):
    load(service, pd.concat([daily_readings(["1101"], end=today() - 400 * DAY), daily_readings(["1102"])]))
    assert status_of(service).time == today() - 400 * DAY
    assert status_of(service).condition(utc_now()) == "stale"


def test_a_stopped_cell_is_not_called_stale(new_service):
    service = new_service()
    with service.store.write() as db:
        life.add_stage_change(db, StageChange("1101", today() - 20 * DAY, "stopped"))
    load(service, daily_readings(end=today() - 21 * DAY, temperature=940.0))
    assert (status_of(service).condition(utc_now()), status_of(service).flags) == ("stopped", [])
