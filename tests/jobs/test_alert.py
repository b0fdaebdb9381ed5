import sqlite3
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy.exc import OperationalError

from cellwatch.errors import CellwatchError
from cellwatch.jobs.alert import alert
from cellwatch.jobs.alert_handling import acknowledge, shelve, unshelve
from cellwatch.jobs.sync import sync
from cellwatch.plant.layout import Scope
from cellwatch.plant.life import Event, StageChange
from cellwatch.store import alerts, life, models
from cellwatch.store.tables import utc_now
from tests.alerting import DAY, START, cells_of, line_of
from tests.support import at, daily_readings, load

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
SECTION, OTHER_SECTION = cells_of(11, 18), cells_of(21, 18)
HISTORIAN = {"url": "sqlite:///h.db", "table": "t", "columns": {"cell": "c", "time": "t", "temperature": "v"}}


@pytest.fixture
def new_line(new_service):
    with ExitStack() as stack:
        yield lambda kind="sqlite", **blocks: stack.enter_context(line_of(new_service(kind, **blocks)))


@pytest.fixture
def line(new_line):
    return new_line()


def keys(found):
    return [(each.kind, each.subject, each.scope.name) for each in found]


def test_an_alert_is_raised_acknowledged_and_cleared_with_its_history(new_line, store_kind):
    line = new_line(store_kind)
    (raised,) = line.day(state="L")
    assert (raised.key, raised.room, raised.standing(utc_now())) == (
        ("state", "L", Scope("cell", "1101")),
        "1",
        "raised",
    )
    acknowledge(line.service, [raised.id], "li", "Anode 7 raised")
    assert [(each.id, each.note) for each in line.day(state="L")] == [(raised.id, "Anode 7 raised")]
    assert line.day()
    assert not line.day()
    assert line.get(raised).ending == "recovered"
    assert line.actions(raised) == ["raised", "announced", "acknowledged", "cleared"]


def test_a_cell_that_wavers_keeps_one_alert(line):
    seen = {each.id for state in "LFLHLFL" for each in line.day(state=state)}
    assert len(seen) == 1


def test_running_again_changes_nothing(line):
    raised = line.day(state="L", temperature=970)
    assert line.after(HOUR) == raised
    assert line.message == "Alerts: 0 new, 2 open."


def test_the_plant_chooses_which_states_alarm(new_line):
    line = new_line(alerts={"states": ["H"]})
    assert keys(line.after(DAY, {"cell": "1101", "state": "L"}, {"cell": "1102", "state": "H"})) == [
        ("state", "H", "1102")
    ]


def test_a_doubted_state_needs_a_second_reading(line):
    assert not line.day(state="L", doubt="unsure")
    assert line.day(state="L", doubt="unsure", readings=2)


def test_a_state_from_too_little_data_clears_nothing(line):
    line.day(state="L")
    assert all(line.day(doubt="sparse") for _ in range(4))


def test_a_model_on_trial_raises_none_and_takes_back_those_open(line):
    (raised,) = line.day(state="L")
    described = {"method": "ssnel", "seed": 0, "figures": {}, "settings": {}, "content": b""}
    with line.service.store.write() as db:
        db.execute(models.models.insert().values(trained_at=utc_now(), accepted=True, on_trial=True, **described))
    assert keys(line.day(state="L", temperature=970)) == [("high", "temperature", "1101")]
    assert line.get(raised).ending == "withdrawn"


@pytest.mark.parametrize(
    ("given", "kinds"),
    [
        ({"temperature": 961}, []),
        ({"temperature": 961, "readings": 2}, ["high"]),
        ({"temperature": 930}, ["low"]),
        ({"temperature": 990, "readings": 5, "provisional": True}, []),
    ],
)
def test_a_confirmed_range_alerts_on_a_lasting_or_far_value(line, given, kinds):
    assert [each.kind for each in line.day(**given)] == kinds


def test_a_corrected_value_withdraws_its_alert_at_once(line):
    (raised,) = line.day(temperature=990)
    assert not line.after(timedelta(0), "1101")
    assert line.get(raised).ending == "withdrawn"


def test_an_indicator_that_is_no_longer_measured_lapses_after_a_month(line):
    (raised,) = line.day(temperature=990)
    assert line.after(29 * DAY, {"cell": "1101", "measurements": {}})
    assert not line.after(2 * DAY, {"cell": "1101", "measurements": {}})
    assert line.get(raised).ending == "lapsed"


def test_stale_data_clears_nothing_and_is_an_alert_until_readings_return(line):
    line.day(state="L", temperature=990)
    line.day()
    assert [each.kind for each in line.after(5 * DAY)] == ["state", "high", "silent"]
    assert len(line.after(60 * DAY)) == 3
    assert [each.kind for each in line.day(state="L")] == ["state"]


@pytest.mark.parametrize("excuse", [{"stage": "start-up"}, {"stage": "stopped"}, {"outage": True}])
def test_cells_out_of_ordinary_running_raise_none(line, excuse):
    assert not line.day(state="L", temperature=990, **excuse)
    assert not line.after(5 * DAY)


def test_stopping_a_cell_ends_its_alert_without_calling_it_recovered(line):
    (raised,) = line.day(state="L")
    assert not line.day(stage="stopped")
    assert line.get(raised).ending == "stopped"


@pytest.mark.parametrize("excuse", ["outage", "start-up"])
def test_readings_from_an_outage_or_start_up_raise_none_once_it_is_over(line, excuse):
    with line.service.store.write() as db:
        if excuse == "outage":
            life.add_event(db, Event("outage", START, START + 2 * DAY))
        else:
            life.add_stage_change(db, StageChange("1101", START, "start-up"))
            life.add_stage_change(db, StageChange("1101", START + 2 * DAY, "running"))
    line.day(state="L", temperature=990, outage=True)
    line.statuses["1101"] = replace(line.statuses["1101"], outage=False)
    assert not line.after(DAY + HOUR)
    assert not line.after(2 * DAY)
    assert keys(line.after(DAY)) == [("silent", "", "1101")]


def test_old_history_raises_none(new_service):
    service = new_service(ranges={"temperature": [940, 960]})
    load(service, daily_readings(end=at("2015-12-31"), temperature=990.0))
    assert alert(service) == "Alerts: 0 new, 0 open."
    load(service, daily_readings(cells=["1103"], temperature=990.0))
    assert alert(service) == "Alerts: 1 new, 1 open."


def test_readings_that_wait_in_the_historian_are_no_silence(new_line):
    line = new_line(historian=[HISTORIAN])
    line.day()
    line.ran("sync", "succeeded")
    assert not line.after(4 * DAY)
    line.ran("sync", "succeeded")
    assert keys(line.after(MINUTE)) == [("silent", "", "1101")]


def test_trouble_that_much_of_a_section_shares_is_one_alert(new_line, store_kind):
    line = new_line(store_kind)
    shared, own = line.day_of(SECTION + OTHER_SECTION, low=SECTION[:6] + OTHER_SECTION[:1])
    assert keys([shared, own]) == [("state", "L", "1-1"), ("state", "L", "2101")]
    assert (shared.cells, shared.room) == (SECTION[:6], "1")
    assert [each.part_of for each in line.read(alerts.of_cell, "1101")] == [shared.id]


def test_a_shared_alert_holds_while_it_fades_and_leaves_the_rest_acknowledged(line):
    (shared,) = line.day_of(SECTION, low=SECTION[:6])
    acknowledge(line.service, [shared.id], "li", "Alumina quality")
    for low in (3, 3, 2):
        assert [each.id for each in line.day_of(SECTION, low=SECTION[:low])] == [shared.id]
    left = line.day_of(SECTION, low=SECTION[:2])
    assert [(each.scope.name, each.note) for each in left] == [(cell, "Alumina quality") for cell in SECTION[:2]]
    assert line.get(shared).ending == "dispersed"
    assert "announced" not in line.actions(left[0])


def test_a_shared_alert_recovers_with_all_its_cells(line):
    (shared,) = line.day_of(SECTION, low=SECTION)
    line.day_of(SECTION)
    assert not line.day_of(SECTION)
    assert line.get(shared).ending == "recovered"


def test_a_silent_section_is_one_alert_and_so_is_a_silent_plant(line):
    others = OTHER_SECTION + cells_of(22, 18) + cells_of(23, 18)
    line.day_of(SECTION + others)
    assert keys(line.after(3 * DAY, *others)) == [("silent", "", "1-1")]
    (whole,) = line.after(3 * DAY)
    assert (whole.scope, len(whole.cells)) == (Scope(), 72)


def test_a_dead_historian_is_an_alert_until_it_has_answered_for_a_while(line):
    line.ran("sync", "failed")
    assert not line.after(MINUTE)
    line.ran("sync", "failed", "Connection refused.")
    (dead,) = line.after(MINUTE)
    assert (dead.subject, dead.since, dead.details) == ("sync", START, {"message": "Connection refused."})
    line.ran("sync", "succeeded")
    assert line.after(20 * MINUTE)
    line.ran("sync", "succeeded")
    assert not line.after(MINUTE)


def test_each_historian_has_its_own_alert_from_a_real_sync(new_line, tmp_path):
    line = new_line(historian=[HISTORIAN | {"name": name, "url": f"sqlite:///{name}.db"} for name in ("lab", "pots")])

    def sync_and_check():
        try:
            line.ran("sync", "succeeded", sync(line.service))
        except CellwatchError:
            line.ran("sync", "failed")
        return sorted(each.scope.name for each in line.after(20 * MINUTE))

    with closing(sqlite3.connect(tmp_path / "pots.db")) as pots:
        pots.execute("CREATE TABLE t (c, t, v)")
    assert [sync_and_check() for _ in range(2)] == [[], ["lab"]]
    (tmp_path / "pots.db").rename(tmp_path / "lab.db")
    assert [sync_and_check() for _ in range(2)] == [[], ["pots"]]


@pytest.mark.parametrize("job", ["train", "backup"])
def test_a_failed_nightly_job_is_an_alert_until_it_succeeds(line, job):
    line.ran(job, "failed")
    assert keys(line.after(MINUTE)) == [("job", job, "")]
    line.ran(job, "succeeded")
    assert not line.after(MINUTE)


def test_waiting_for_labels_is_no_alert(line):
    line.ran("train", "waiting")
    assert not line.after(MINUTE)


def test_a_store_error_half_way_changes_no_alert(line):
    before = line.day(state="L")
    fault = OperationalError("", {}, OSError("disk I/O error"))
    with patch("cellwatch.store.facts.put", side_effect=[None, fault]), pytest.raises(OperationalError):
        line.after(2 * DAY, "1101", {"cell": "1102", "state": "L"})
    assert line.open() == before


def test_a_shelved_alert_comes_back_and_is_announced_again(new_line, store_kind):
    line = new_line(store_kind)
    (raised,) = line.day(state="L")
    acknowledge(line.service, [raised.id], "li")
    shelve(line.service, raised.id, "li", 8 * HOUR, "After the anode change")
    assert line.after(7 * HOUR)[0].standing(utc_now()) == "shelved"
    assert line.read(alerts.count_raised, utc_now()) == 0
    assert line.after(2 * HOUR)[0].standing(utc_now()) == "raised"
    assert line.read(alerts.count_raised, utc_now()) == 1
    line.after(HOUR)
    assert line.actions(raised) == ["raised", "announced", "acknowledged", "shelved", "announced"]


def test_a_shelf_holds_when_the_condition_returns_unless_it_is_lifted(line):
    (first,) = line.day(state="L")
    shelve(line.service, first.id, "li", 7 * DAY)
    line.after(2 * DAY, "1101")
    (second,) = line.day(state="L")
    assert line.actions(second) == ["raised", "shelved"]
    unshelve(line.service, second.id, "li")
    line.after(2 * DAY, "1101")
    assert line.actions(line.day(state="L")[0]) == ["raised", "announced"]


def test_a_double_tap_counts_once_and_a_later_note_is_added(line):
    (raised,) = line.day(state="L")
    for note in ("Looked", "Looked", "", "Fixed"):
        acknowledge(line.service, [raised.id], "li", note)
    for _ in range(2):
        shelve(line.service, raised.id, "li", HOUR)
    assert [step.note for step in line.read(alerts.steps_of, raised.id)[2:]] == ["Looked", "Fixed", ""]


@pytest.mark.parametrize(
    ("alert_id", "span", "note", "cause"),
    [(1, 8 * DAY, "", "7 days"), (1, HOUR, "x" * 501, "500 char"), (1, HOUR, "\0", "NUL"), (9, HOUR, "", "no such")],
)
def test_bad_handling_is_refused_with_its_cause(line, alert_id, span, note, cause):
    raised = line.day(state="L")
    with pytest.raises(CellwatchError, match=cause):
        shelve(line.service, alert_id, "li", span, note)
    assert line.open() == raised


def test_queries_find_alerts_by_time_and_by_id(new_line, store_kind):
    line = new_line(store_kind)
    (old,) = line.day(state="L")
    (new,) = line.after(2 * DAY, "1101", {"cell": "1102", "state": "L"})
    assert [each.id for each in line.read(alerts.during, START, START + 2 * DAY)] == [old.id]
    assert [each.id for each in line.read(alerts.during, START + 4 * DAY, START + 5 * DAY)] == [new.id]
    assert [each.id for each in line.read(alerts.after, 0, 5)] == [old.id, new.id]
    assert [each.id for each in line.read(alerts.cleared, 5)] == [old.id]
