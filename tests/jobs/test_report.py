from datetime import date, time, timedelta
from math import isnan
from zoneinfo import ZoneInfo

import pytest
import time_machine

from cellwatch.jobs import lifecycle
from cellwatch.jobs.report import make_report
from cellwatch.plant.calendar import Calendar
from cellwatch.plant.layout import Scope
from cellwatch.plant.life import Event
from cellwatch.plant.periods import Period
from cellwatch.store import alerts
from tests.engineering import add_version, ago, give_states, raise_alert
from tests.support import daily_readings, load

SPELLS = {  # the last letter is today's, and must not show in yesterday's report
    "1101": "FFFFFFFLF",
    "1102": "FLLLFLLLF",
    "1103": "FFFFFFLLF",
    "1104": "FFFFFLLFL",
    "1201": "FFFFFLLfF",
    "1202": "FFFFFLlLF",
    "1203": "FFFFFFFHL",
}


def yesterday(service, scope=Scope(), days=1):
    return make_report(service, Period.around(service.calendar, ago(days), whole_day=True), scope)


def courses(report):
    return {cell.cell: cell.course for cell in report.total.notable}


def test_cells_are_new_chronic_continuing_or_recovered_as_of_the_periods_end(service):
    load(service, daily_readings(SPELLS, days=9))
    give_states(service, SPELLS)
    report = yesterday(service)
    assert courses(report) == {
        "1101": "new",
        "1102": "chronic",
        "1103": "continuing",
        "1202": "continuing",
        "1104": "recovered",
    }
    assert [(each.name, each.counts["L"], each.counts["unsure"]) for each in report.sections] == [
        ("1-1", 3, 0),
        ("1-2", 1, 1),
    ]
    assert report.sections[1].cells[1].days == ["F", "F", "F", "F", "L", "unsure", "L"]
    assert courses(yesterday(service, Scope("section", "1-2"))) == {"1202": "continuing"}


def test_the_plant_chooses_which_states_alarm(new_service):
    service = new_service(alerts={"states": ["H"]})
    load(service, daily_readings(SPELLS, days=9))
    give_states(service, SPELLS)
    assert courses(yesterday(service)) == {"1203": "new"}


def test_a_cell_that_fell_silent_or_stopped_has_not_recovered_and_is_not_normal(new_service):
    service = new_service()
    load(service, daily_readings(["1101"], days=4, end=ago(5), temperature=940))
    load(service, daily_readings(["1102", "1103"], days=9))
    give_states(service, {"1101": "LLLL     ", "1102": "LLLLLLLFF"})
    lifecycle.set_stage(service, ["1102"], "stopped", ago(1), "wang")
    report = yesterday(service)
    assert [cell.condition for cell in report.total.cells] == ["stale", "stopped", "no_state"]
    assert (courses(report), report.unread_cells, report.total.counts["flagged"]) == ({}, 1, 0)


def test_a_cell_long_outside_a_range_is_listed_without_any_model(new_service):
    service = new_service()
    load(service, daily_readings(days=9, temperature=[935] * 9 + [922] * 7 + [935] * 2))
    report = yesterday(service)
    assert report.total.counts["flagged"] == 2
    assert [(cell.cell, cell.breaches) for cell in report.total.notable] == [
        ("1101", [("temperature", 935, 916, 929, 7)])
    ]


def test_trends_are_daily_medians_of_running_cells_with_gaps_left_open(new_service):
    service = new_service()
    for cell, temperature, effects in [("1101", 920, 0), ("1102", 921, 0), ("1103", 928, 3), ("1104", 950, 9)]:
        load(service, daily_readings([cell], days=4, temperature=temperature, effect_count=effects))
    lifecycle.set_stage(service, ["1104"], "start-up", ago(9), "wang")
    report = yesterday(service)
    trends = report.sections[0].trends
    assert (trends["temperature"][4:], trends["effect_count"][-1]) == ([921] * 3, 1)
    assert all(map(isnan, trends["temperature"][:4]))
    assert report.indicators == ["temperature", "molecular_ratio", "metal_level", "bath_level", "effect_count"]


def test_what_was_done_is_followed_to_its_outcome(service):
    load(service, daily_readings(SPELLS, days=9))
    with time_machine.travel(ago(2) + timedelta(hours=9)):
        ids = {cell: raise_alert(service, cell, done=f"raked {cell}") for cell in ("1101", "1102", "1103", "1201")}
        untouched = raise_alert(service, "1104")
    with time_machine.travel(ago(2) + timedelta(hours=20)), service.store.write() as db:
        for cell, ending in {"1101": "recovered", "1102": "recovered", "1103": "stopped"}.items():
            alerts.clear(db, ids[cell], ending)
    with time_machine.travel(ago(1) + timedelta(hours=9)):
        relapse = raise_alert(service, "1102")
    report = yesterday(service, days=2)
    assert [(deed.step.note, deed.outcome) for deed in report.total.deeds] == [
        ("raked 1101", "recovered"),
        ("raked 1102", "returned"),
        ("raked 1103", "ended"),
        ("raked 1201", "open"),
    ]
    assert [alert.id for alert in report.total.open_alerts] == [untouched, ids["1201"]]
    next_day = yesterday(service)
    assert [(deed.step.note, deed.is_earlier) for deed in next_day.total.deeds] == [("raked 1201", True)]
    assert [alert.id for alert in yesterday(service, Scope("section", "1-1")).total.open_alerts] == [relapse, untouched]


def test_the_report_names_the_events_and_the_trial_that_bear_on_it(new_service):
    service = new_service()
    load(service, daily_readings(days=9))
    add_version(service, on_trial=True)
    give_states(service, {"1101": "FF"})
    for event in (Event("outage", ago(5), ago(4)), Event("outage", ago(2), note="rectifier"), Event("change", ago(30))):
        lifecycle.add_event(service, event)
    report = yesterday(service)
    assert ([event.note for event in report.events], report.on_trial) == (["rectifier"], True)


def test_an_empty_store_gives_an_empty_report(service):
    report = yesterday(service)
    assert (report.sections, report.indicators, report.newest_reading) == ([], [], None)


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 28), [8, 8, 7]), (date(2026, 10, 24), [8, 8, 9])])
def test_shifts_fill_the_production_day_across_a_clock_change(day, hours):
    calendar = Calendar(ZoneInfo("Europe/Oslo"), (time(6), time(22), time(14)))
    shifts = [Period.of(calendar, day, shift) for shift in range(3)]
    assert [(each.until - each.since) / timedelta(hours=1) for each in shifts] == hours
    assert (shifts[0].since, shifts[2].until) == (Period.of(calendar, day).since, Period.of(calendar, day).until)
    assert shifts[2].following(calendar) == Period.of(calendar, day + timedelta(days=1), 0)
    assert shifts[1].previous(calendar) == shifts[0]
