import re
from datetime import timedelta

import pandas as pd
import pytest
import time_machine
from sqlalchemy import event

from cellwatch.jobs.alert import alert
from cellwatch.jobs.refresh import refresh
from cellwatch.plant.life import Event, StageChange
from cellwatch.store import alerts, life, wording
from cellwatch.store.tables import utc_now
from tests.support import daily_readings, learnable_plant, load, today
from tests.web.support import finish_run, give_states, text_of

SWING = {"indicator": "swing", "value": 9.4, "usual": 5.0, "against": "cell", "weight": 0.7}


@pytest.fixture
def store_kind(request):
    return getattr(request, "param", "sqlite")


def tiles(response):
    """Each tile's cell, and its classes."""
    return {
        cell: kinds.split()
        for kinds, cell in re.findall(r'<li class="(at-[^"]*)"><a href="/cells/([^"]*)"', response.text)
    }


def visit_list(response):
    return re.findall(r'<a class="visit \w+" href="/cells/([^"]*)"', response.text)


@pytest.mark.parametrize("store_kind", ["sqlite", "postgresql"], indirect=True)
def test_the_list_says_which_cells_need_a_visit_why_and_for_how_long(service, viewer):
    load(service, pd.concat([daily_readings(["1101", "1102"]), daily_readings(["2101"], temperature=940.0)]))
    give_states(service, {"1101": "F", "1102": "L", "2101": "F"}, reasons=[SWING])
    page = viewer.get("/")
    assert visit_list(page) == ["1102", "2101"]
    assert "1102 Unstable 4 days Swing lately 9.4 mV, usually 5.0" in text_of(page)
    assert "2101 Out of range 4 days Temperature 940 °C, above 929" in text_of(page)
    assert tiles(page) == {
        "1101": ["at-F", "normal"],
        "1102": ["at-L", "alarm", "listed"],
        "2101": ["at-F", "normal", "flagged", "listed"],
    }


def test_a_long_list_shows_a_shifts_worth_and_counts_the_rest(service, viewer):
    cells = [str(1101 + number) for number in range(13)]
    load(service, daily_readings(cells))
    give_states(service, dict.fromkeys(cells, "L"))
    assert len(visit_list(page := viewer.get("/"))) == 10
    assert "Show 3 more" in text_of(page)
    assert visit_list(viewer.get("/?all=1")) == cells


def test_a_shelved_cell_sinks_and_says_who_shelved_it(service, operator):
    load(service, daily_readings(["1101", "1102", "1103"]))
    give_states(service, {"1101": "L", "1102": "L", "1103": "F"})
    alert(service)
    assert visit_list(operator.get("/")) == ["1101", "1102"]
    with service.store.read() as db:
        [first] = alerts.of_cell(db, "1101")
    operator.post(f"/alerts/{first.id}/shelve", data={"hours": 8, "note": "Anode change booked"})
    assert visit_list(page := operator.get("/")) == ["1102", "1101"]
    assert "Shelved by operator · Anode change booked" in text_of(page)


def test_nothing_that_is_unknown_looks_normal(service, viewer):
    old = daily_readings(["1104"], end=today() - timedelta(days=5))
    load(service, pd.concat([daily_readings(["1101", "1102", "1103", "1105", "1106"]), old]))
    with service.store.write() as db:
        life.add_stage_change(db, StageChange("1105", today(), "stopped"))
        life.add_stage_change(db, StageChange("1106", today(), "start-up"))
    give_states(service, {"1102": "F"}, doubt="sparse")
    give_states(service, {"1101": "F", "1104": "F", "1105": "F", "1106": "F"})
    looks = [" ".join(kinds[:2]) for kinds in tiles(viewer.get("/")).values()]
    assert looks == [
        "at-F normal",
        *(f"at-{name} unknown" for name in ("unsure", "no_state", "stale", "stopped", "start-up")),
    ]


def test_cells_go_stale_by_the_clock_when_no_job_runs(service, viewer):
    load(service, daily_readings())
    give_states(service, {"1101": "F", "1102": "L"})
    finish_run(service, "sync")
    assert "worker is not running" not in text_of(viewer.get("/"))
    with time_machine.travel(utc_now() + timedelta(days=3)):
        page = viewer.get("/")
    assert [kinds[0] for kinds in tiles(page).values()] == ["at-stale", "at-stale"]
    for said in (
        "The worker is not running",
        "Most cells have no fresh readings",
        "Cannot tell",
        "As it was at the last readings",
        "Last state: L 1",
    ):
        assert said in text_of(page)


def test_an_old_export_without_a_model_shows_all_its_last_flags_as_past(new_service, client_of):
    service, end = new_service(ranges={"temperature": [900, 950]}), pd.Timestamp("2015-12-31", tz="UTC")
    singly, together = [str(1101 + 100 * n) for n in range(12)], [str(3101 + n) for n in range(12)]
    hot = daily_readings(singly + together, end=end, temperature=990.0)
    load(service, pd.concat([hot, daily_readings(["1102"], end=end)]))
    viewer = client_of(service, "viewer")
    page = viewer.get("/")
    for said in ("Cannot tell", "Show 2 more", "Last seen out of range 24", "last readings Section 3-1 Temp"):
        assert said in text_of(page)
    assert visit_list(viewer.get("/?all=1")) == singly
    assert [tiles(page)[cell][2:] for cell in ("1101", "1102")] == [["was-flagged"], []]


def test_a_dead_historian_is_said_until_it_is_read_again(service, viewer):
    load(service, daily_readings())
    finish_run(service, "sync", "failed")
    assert all("The historian cannot be read" in text_of(viewer.get(path)) for path in ("/", "/cells/1101"))
    finish_run(service, "sync")
    assert "The historian cannot be read" not in text_of(viewer.get("/"))


def test_without_a_model_the_page_counts_the_labels_still_needed(service, operator):
    load(service, daily_readings())
    assert "Labels needed: 5 more H, 5 more F, 5 more L." in text_of(operator.get("/"))
    operator.post("/labels/new", data={"cell": "1101", "label": "L"})
    assert "Labels needed: 5 more H, 5 more F, 4 more L." in text_of(operator.get("/"))


def test_with_enough_labels_the_page_says_when_they_are_used(service, viewer):
    learnable_plant(service)
    assert "Training will use them by 02:30" in text_of(viewer.get("/"))


def test_a_model_on_trial_is_said_and_fills_no_list(service, viewer):
    load(service, daily_readings())
    give_states(service, {"1101": "L", "1102": "F"}, on_trial=True)
    page = viewer.get("/")
    assert "The model is on trial" in text_of(page) and "No cell needs a visit" not in text_of(page)
    assert visit_list(page) == []


def test_an_outage_is_said(service, viewer):
    load(service, daily_readings(temperature=900.0))
    with service.store.write() as db:
        life.add_event(db, Event("outage", today()))
    refresh(service)
    assert "An outage affects 2 cells" in text_of(page := viewer.get("/"))
    assert visit_list(page) == []


def test_only_unconfirmed_ranges_are_called_provisional(new_service, client_of):
    service = new_service(ranges={"temperature": [900, 950], "bath_level": [100, 300]})
    load(service, daily_readings())
    assert "notify nobody: Metal level, Molecular ratio." in text_of(client_of(service, "viewer").get("/"))


def test_the_plant_sets_the_words_and_which_states_alarm(new_service, client_of):
    service = new_service(alerts={"states": ["H"]})
    load(service, daily_readings())
    give_states(service, {"1101": "H", "1102": "L"})
    viewer = client_of(service, "viewer")
    assert [kinds[1] for kinds in tiles(viewer.get("/")).values()] == ["alarm", "watch"]
    with service.store.write() as db:
        wording.put(db, "H.word", "en", "<b>Hot</b>")
    page = viewer.get("/")
    assert "1101 <b>Hot</b>" in text_of(page)
    assert "<b>" not in page.text and "Over-stable" not in page.text


def test_a_room_has_its_own_tiles_and_list(service, viewer):
    load(service, daily_readings(["1101", "2101"], temperature=940.0))
    page = viewer.get("/?room=2")
    assert list(tiles(page)) == visit_list(page) == ["2101"]


def test_finding_opens_a_cell_or_narrows_the_potline(service, viewer):
    load(service, daily_readings(["0101", "101", "1102"]))
    assert viewer.get("/?find= ０１０１").location == "/cells/0101"
    assert sorted(tiles(viewer.get("/?find=01"))) == ["0101", "101"]
    assert "No cell’s name contains “9”" in text_of(viewer.get("/?find=9"))


def test_an_empty_store_says_how_to_fill_it(engineer):
    text = text_of(engineer.get("/"))
    assert "No readings yet" in text and "cellwatch sync" in text


def test_neither_the_overview_nor_a_cells_page_reads_history(service, viewer):
    load(service, daily_readings())
    give_states(service, {"1101": "L", "1102": "F"})
    statements = []
    event.listen(service.store.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert [viewer.get(path).status_code for path in ("/", "/", "/cells/1101")] == [200] * 3
    assert sum("FROM cell_status" in statement for statement in statements) <= 2  # once, or twice if a minute ends
    assert [statement for statement in statements if re.search(r"\b(source_values|states)\b", statement)] == []
