import re
from datetime import timedelta

import pytest
import time_machine

from cellwatch.jobs.labelling import record_label
from cellwatch.plant.labels import Label
from cellwatch.store.tables import utc_now
from tests.support import at, daily_readings, load
from tests.web.support import give_states, hidden_field, labels_in_force, suggest_today, text_of

CELLS = ["1101", "1102", "1103", "1104"]


@pytest.fixture
def store_kind(request):
    return getattr(request, "param", "sqlite")


@pytest.fixture(autouse=True)
def plant(service):
    load(service, daily_readings(CELLS, days=2))


def save(client, url="/labels/new", **fields):
    return client.post(url, data={"cell": "1101", "label": "L"} | fields)


def undo_link(page):
    return re.search(r'action="([^"]*/undo[^"]*)"', page.text)[1]


def test_the_plain_form_stores_all_that_was_typed(service, operator):
    response = save(
        operator, cell=" １１０２", note="Thin ledge\r\n", superheat="8.5", time="2026-03-01T14:30", operator="王"
    )
    assert "Saved: cell 1102 is L." in text_of(operator.get(response.location))
    [label] = labels_in_force(service).to_dict("records")
    expected = {"cell": "1102", "note": "Thin ledge", "superheat": 8.5, "time": at("2026-03-01 14:30")}
    assert label.items() >= (expected | {"operator": "王", "entered_by": "operator"}).items()


def test_the_form_is_the_same_whatever_the_model_says(service, operator):
    forms = set()
    for state in "HFL":
        give_states(service, {"1101": state})
        page = operator.get("/labels/new?cell=1101")
        forms.add(re.sub(r'value="[\w.-]{30,}"', "", page.text))
    [form] = forms
    assert "checked" not in form and "Superheat stability is low." in form


@pytest.mark.parametrize("store_kind", ["sqlite", "postgresql"], indirect=True)
def test_a_double_tap_stores_one_label(service, operator):
    key = hidden_field(operator.get("/labels/new"), "request_key")
    first = save(operator, request_key=key)
    with time_machine.travel(utc_now() + timedelta(seconds=3)):
        assert save(operator, request_key=key).location == first.location
    assert len(labels_in_force(service)) == 1


def test_a_form_that_is_changed_and_sent_again_loses_nothing(service, operator):
    save(operator, request_key="key")
    save(operator, request_key="key", note="Forgot this")
    assert labels_in_force(service)["note"].iloc[-1] == "Forgot this"


def test_a_label_that_waited_for_the_server_has_the_time_of_its_tap(service, operator):
    save(operator, waited="3600")
    assert (utc_now() - labels_in_force(service)["time"][0]).total_seconds() == pytest.approx(3600, abs=60)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"label": ""}, "Choose H, F or L."),
        ({"cell": ""}, "Say which cell it is."),
        ({"cell": "9" * 5000}, "There is no cell 999"),
        ({"cell": "11\x0001"}, "NUL"),
        ({"superheat": "hot"}, "as a number"),
        ({"superheat": "nan"}, "between -20 and 100"),
        ({"time": "yesterday"}, "is not a time"),
        ({"time": "0001-01-01T00:00"}, "The year 1 cannot be meant"),
        ({"time": "2199-01-01T00:00"}, "cannot be in the future"),
        ({"operator": "x" * 65}, "at most 64 characters"),
    ],
)
def test_a_refused_label_says_why_and_keeps_what_was_typed(service, operator, fault, message):
    response = save(operator, note="<Thin ledge>", **fault)
    assert response.status_code == 422
    assert message in text_of(response)
    assert "&lt;Thin ledge&gt;</textarea>" in response.text
    assert labels_in_force(service).empty


def test_a_refusal_is_in_the_operators_language(operator):
    assert "实测过热度应在 -20 到 100 °C 之间" in text_of(save(operator, "/labels/new?lang=zh", superheat="950"))


@pytest.mark.parametrize("store_kind", ["sqlite", "postgresql"], indirect=True)
def test_undo_brings_back_the_label_that_was_replaced_once(service, operator):
    save(operator, label="H", time="2026-03-01T14:30", note="First")
    link = undo_link(save_and_follow(operator, time="2026-03-01T14:30"))
    for _ in range(2):
        assert "Undone: the label L for cell 1101" in text_of(operator.post(link, follow_redirects=True))
        assert labels_in_force(service)[["label", "note"]].values.tolist() == [["H", "First"]]


def save_and_follow(client, url="/labels/new", **fields):
    return client.get(save(client, url, **fields).location)


def test_only_the_account_that_entered_a_label_undoes_it(service, operator, client_of):
    link = undo_link(save_and_follow(operator))
    assert client_of(service, "operator", "other").post(link).status_code == 403
    assert len(labels_in_force(service)) == 1
    operator.post(link)
    assert labels_in_force(service).empty


def test_a_label_that_an_engineer_has_confirmed_is_not_undone(service, operator):
    link = undo_link(save_and_follow(operator, time="2026-03-01T14:30"))
    record_label(service, Label("1101", at("2026-03-01 14:30"), "L", "operator", entered_by="eng", confirmed_by="eng"))
    assert "An engineer has reviewed this label" in text_of(operator.post(link))
    assert labels_in_force(service)["confirmed_by"].tolist() == ["eng"]


def test_a_round_goes_on_to_the_next_unlabelled_cell_and_ends(service, operator):
    suggest_today(service, ["1101", "1103", "1104"])
    for cell, heading in (("1103", "Label cell 1104"), ("1104", "Label cell 1101"), ("1101", "The round is complete")):
        assert heading in text_of(save_and_follow(operator, "/labels/new?round=1", cell=cell))


def test_the_operator_at_a_shared_terminal_is_remembered_until_the_shift_ends(operator):
    save(operator, operator="Li")
    assert 'value="Li"' in operator.get("/labels/new").text
    with time_machine.travel(utc_now() + timedelta(hours=8)):
        page = operator.get("/labels/new").text
    assert 'value="Li"' not in page and 'data-operator="Li"' in page


def test_a_viewer_cannot_label(service, viewer):
    assert save(viewer).status_code == 403
    assert "Label this cell" not in text_of(viewer.get("/cells/1101"))


def test_a_superheat_may_have_a_decimal_comma(service, operator):
    save(operator, superheat="8,5")
    assert labels_in_force(service)["superheat"].tolist() == [8.5]


def test_the_form_says_that_a_label_for_a_silent_cell_will_wait(service, operator):
    assert "A label counts only once" not in text_of(operator.get("/labels/new?cell=1101"))
    load(service, daily_readings(["1105"], end=at("2015-12-31 00:00")))
    assert "Its last reading is from 2015-12-31" in text_of(operator.get("/labels/new?cell=1105"))
