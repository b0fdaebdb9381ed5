from datetime import timedelta

import pytest

from cellwatch.store.tables import utc_now
from tests.alerting import DAY, cells_of, line_of
from tests.web.support import text_of

SECTION = cells_of(21, 6)


@pytest.fixture
def line(service):
    with line_of(service, utc_now() - DAY) as line:
        line.ran("backup", "failed", "The disk is full.")
        hot, low = {"cell": "1102", "temperature": 975}, ({"cell": cell, "state": "L"} for cell in ["1101", *SECTION])
        line.after(DAY, hot, *low)
        line.ran("alert", "succeeded")
        yield line


def id_of(line, name):
    return next(each.id for each in line.open() if each.scope.name == name)


def test_the_page_lists_open_alerts_the_most_urgent_first_and_by_room(line, viewer):
    text = text_of(viewer.get("/alerts"))
    expected = ["The backup has failed", "Section 2-1, 6 cells: Unstable (L)", "Cell 1101", "975 °C, range 940–960"]
    assert sorted(expected, key=text.index) == expected
    assert "Cell 2101" not in text
    assert "not being checked" not in text
    assert "Cell 1101" not in text_of(viewer.get("/alerts?room=2"))


def test_an_alert_says_when_its_cell_already_looks_better(line, viewer):
    line.after(timedelta(minutes=1), "1101", {"cell": "1102", "temperature": 976})
    assert text_of(viewer.get("/alerts")).count("Gone in the newest reading") == 1


def test_an_empty_list_is_not_called_fine_while_nothing_checks(viewer):
    text = text_of(viewer.get("/alerts"))
    assert "not being checked" in text
    assert "No open alerts" not in text


def test_an_operator_acknowledges_with_a_note_that_stays_text(line, operator):
    form = {"alerts": id_of(line, "1101"), "note": "<b>7</b> & 8", "next": "https://elsewhere.example/"}
    response = operator.post("/alerts/acknowledge", data=form)
    assert response.location == "/alerts"
    for page in ("/alerts", f"/alerts/{form['alerts']}"):
        assert "operator <b>7</b> & 8" in text_of(operator.get(page))


def test_an_operator_shelves_and_unshelves(line, operator):
    page = f"/alerts/{id_of(line, '2-1')}"
    operator.post(f"{page}/shelve", data={"hours": 8})
    assert "Shelved until" in text_of(operator.get(page))
    operator.post(f"{page}/unshelve", data={"note": "The crane is free"})
    assert all(said in text_of(operator.get(page)) for said in ("Not acknowledged", "The crane is free"))


def test_the_longest_note_that_a_browser_allows_is_taken(line, operator):
    form = {"alerts": id_of(line, "2-1"), "note": "word\r\n" * 100}
    assert operator.post("/alerts/acknowledge", data=form).status_code == 303


def test_a_viewer_only_looks_and_is_not_shown_causes(line, viewer, engineer):
    page = f"/alerts/{id_of(line, '')}"
    assert viewer.post("/alerts/acknowledge", data={"alerts": 1}).status_code == 403
    assert viewer.post(f"{page}/shelve", data={"hours": 8}).status_code == 403
    assert "disk is full" not in text_of(viewer.get(page))
    assert "disk is full" in text_of(engineer.get(page))


def test_cleared_alerts_say_how_they_ended_in_either_language(line, viewer):
    line.after(timedelta(minutes=1), {"cell": "1101", "stage": "stopped"})
    assert "Stopped or restarted" in text_of(viewer.get("/alerts/cleared"))
    assert "已停槽或重新启动" in text_of(viewer.get("/alerts/cleared?lang=zh"))


def test_bad_requests_change_nothing(line, operator):
    before = line.open()
    for ids in ("", "x", "1 999", "9" * 30):
        assert operator.post("/alerts/acknowledge", data={"alerts": ids}).status_code == 400
    assert operator.post("/alerts/1/shelve", data={"hours": 9999}).status_code == 400
    assert [operator.get(path).status_code for path in ("/alerts/999", f"/alerts/{'9' * 30}")] == [404, 404]
    assert line.open() == before
