import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import quote

import pandas as pd
import pytest
import schemathesis
import time_machine
from hypothesis import given, settings
from schemathesis.checks import CHECKS, load_all_checks

from cellwatch.jobs.accounts import add_token
from cellwatch.jobs.refresh import refresh
from cellwatch.jobs.review import settle
from cellwatch.plant.alerts import Alert
from cellwatch.plant.layout import Scope
from cellwatch.store import alerts, labels, states
from cellwatch.store.frames import insert_frame
from cellwatch.store.tables import utc_now
from tests.support import at, daily_readings, load, today

CELLS = ["0101", "1101", "A/1 槽?%", "a"]
END = at("2024-03-05")
LABEL = {"cell": "1101", "time": "2024-03-05T09:30", "label": "L"}


@pytest.fixture
def caller(service, app):
    def client(name="mes"):
        client = app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {add_token(service, name, 'operator')}"
        return client

    return client


@pytest.fixture
def api(service, caller):
    """Four cells with five hot readings each, from two sources that overlap."""
    load(service, daily_readings(CELLS, end=END, temperature=950.0))
    load(service, daily_readings(CELLS, days=3, end=END)[["cell", "time"]].assign(swing=4.0), "historian")
    return caller()


def get(api, url):
    answer = api.get(url)
    assert answer.status_code == 200, answer.text
    return json.loads(answer.text, parse_constant=pytest.fail)


def every(api, url):
    items, url = [], f"/api/v1/{url}"
    while url:
        page = get(api, url)
        items, url = items + page["items"], page["next"]
    return items


def keys(items):
    return [(item["cell"], item["time"][8:10]) for item in items]


def score(service, readings, state="L"):
    scored = readings[["cell", "time"]].assign(state=state, p_H=0.1, p_F=0.2, p_L=0.7, model=1, live=True)
    with service.store.write() as db:
        insert_frame(db, states.states, scored.assign(doubt="", scored_at=pd.Timestamp(utc_now())))
    refresh(service)


def raise_alerts(service, cells):
    with service.store.write() as db:
        return [alerts.add(db, Alert("state", "L", Scope("cell", cell), "1", END, END, END)) for cell in cells]


def stored_labels(service):
    with service.store.read() as db:
        return db.execute(labels.labels.select()).all()


def test_paging_gives_each_reading_once_whatever_the_page_size(api):
    expected = [(cell, f"0{day}") for cell in CELLS for day in range(1, 6)]
    for limit in (1, 3, 5, 7, 20):
        assert len(get(api, f"/api/v1/readings?limit={limit}")["items"]) == limit
        assert keys(every(api, f"readings?limit={limit}")) == expected
    assert keys(every(api, "flags?limit=3")) == expected
    assert [cell["cell"] for cell in every(api, "cells?limit=3")] == CELLS


def test_a_period_is_in_plant_time_includes_its_start_and_holds_on_every_page(api):
    found = every(api, "readings?limit=3&since=2024-03-02&until=2024-03-03T16:00Z")
    assert keys(found) == [(cell, day) for cell in CELLS for day in ("02", "03")]


def test_a_reading_merges_its_sources_and_a_gap_is_null(api):
    first, *_, last = every(api, "cells/0101/readings")
    assert (first["time"], first["temperature"], first["swing"]) == ("2024-03-01T00:00:00+08:00", 950, None)
    assert (last["temperature"], last["swing"]) == (950, 4)


def test_a_cells_name_is_any_text(api):
    for cell in CELLS:
        by_path = every(api, f"cells/{quote(cell, safe='')}/readings?limit=2")
        assert [reading["cell"] for reading in by_path] == [cell] * 5
        assert every(api, f"readings?limit=2&cell={quote(cell)}") == by_path
    assert api.get("/api/v1/cells/101/readings").json == {"error": "There is no cell 101."}


def test_states_are_the_newest_of_each_reading_and_pass_over_unscored_ones(service, api):
    score(service, daily_readings(["1101", "a"], days=2, end=END), "H")
    score(service, daily_readings(["a"], days=1, end=END), "L")
    found = every(api, "states?limit=3")
    assert keys(found) == [("1101", "04"), ("1101", "05"), ("a", "04"), ("a", "05")]
    assert [(each["state"], each["p_L"], each["doubt"]) for each in found][-2:] == [("H", 0.7, None), ("L", 0.7, None)]


def test_a_cell_whose_data_has_stopped_is_stale_whatever_its_state(service, caller):
    load(service, readings := daily_readings(["1101"], temperature=950.0))
    score(service, readings)
    api = caller()
    (cell,) = every(api, "cells")
    assert (cell["condition"], cell["section"], cell["flags"][0]["upper"]) == ("L", "1-1", 929)
    with time_machine.travel(today() + timedelta(days=10)):
        assert [(cell["condition"], cell["state"]) for cell in every(api, "cells")] == [("stale", "L")]


def test_alerts_are_the_open_ones_unless_all_are_asked_for(service, api):
    ids = raise_alerts(service, CELLS)
    with service.store.write() as db:
        alerts.clear(db, ids[1], "recovered")
    assert [alert["cells"] for alert in every(api, "alerts?limit=1")] == [[CELLS[0]], [CELLS[2]], [CELLS[3]]]
    assert [alert["ending"] for alert in every(api, "alerts?limit=3&status=all")] == [None, "recovered", None, None]


def test_a_label_sent_again_in_any_spelling_is_stored_once(service, api):
    first = api.post("/api/v1/labels", json=LABEL)
    assert (first.status_code, first.json["time"], first.json["operator"]) == (201, "2024-03-05T09:30:00+08:00", "mes")
    for spelling in ({}, {"time": "2024-03-05T01:30:00Z"}, {"cell": 1101}):
        again = api.post("/api/v1/labels", json=LABEL | spelling)
        assert (again.status_code, again.json) == (201, first.json)
    assert len(stored_labels(service)) == 1


def test_a_date_alone_is_the_start_of_that_production_day(new_service, client_of):
    load(service := new_service(plant={"shifts": ["08:00", "20:00"]}), daily_readings())
    answer = client_of(service, "operator").post("/api/v1/labels", json=LABEL | {"time": "2024-03-05"})
    assert answer.json["time"] == "2024-03-05T08:00:00+08:00"


def test_retries_that_arrive_at_once_store_one_label(service, api):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: api.post("/api/v1/labels", json=LABEL).status_code, range(8))) == {201}
    assert len(stored_labels(service)) == 1


def test_a_late_retry_with_a_key_does_not_undo_a_correction(api):
    first = api.post("/api/v1/labels", json=LABEL, headers={"Idempotency-Key": "1"})
    api.post("/api/v1/labels", json=LABEL | {"label": "H"}, headers={"Idempotency-Key": "2"})
    assert api.post("/api/v1/labels", json=LABEL, headers={"Idempotency-Key": "1"}).json == first.json
    assert [label["label"] for label in every(api, "labels")] == ["H"]


def test_a_key_counts_even_if_its_label_was_in_force_already(service, api):
    first = api.post("/api/v1/labels", json=LABEL)
    api.post("/api/v1/labels", json=LABEL, headers={"Idempotency-Key": "1"})
    assert len(stored_labels(service)) == 1
    api.post("/api/v1/labels", json=LABEL | {"label": "H"})
    assert api.post("/api/v1/labels", json=LABEL, headers={"Idempotency-Key": "1"}).json == first.json
    assert [label["label"] for label in every(api, "labels")] == ["H"]


def test_sending_a_label_again_does_not_undo_an_engineers_review(service, api):
    first = api.post("/api/v1/labels", json=LABEL)
    settle(service, first.json["id"], "H", "wang")
    assert api.post("/api/v1/labels", json=LABEL).json == first.json
    assert [label["label"] for label in every(api, "labels")] == ["H"]


def test_a_key_cannot_be_reused_for_another_label_but_each_caller_has_its_own(service, api, caller):
    key = {"Idempotency-Key": "1"}
    api.post("/api/v1/labels", json=LABEL, headers=key)
    for change in ({"label": "H"}, {"cell": "a"}, {"time": "2024-03-04T09:30"}, {"note": "x"}, {"superheat": 5}):
        assert api.post("/api/v1/labels", json=LABEL | change, headers=key).status_code == 409
    assert caller("lab").post("/api/v1/labels", json=LABEL | {"label": "H"}, headers=key).status_code == 201
    assert len(stored_labels(service)) == 2


def test_labels_of_one_instant_are_paged_and_filtered(api):
    for day in (5, 4):
        for cell in CELLS:
            api.post("/api/v1/labels", json=LABEL | {"cell": cell, "time": f"2024-03-0{day}T09:30", "operator": "李"})
    assert keys(every(api, "labels?limit=3")) == [(cell, day) for day in ("04", "05") for cell in CELLS]
    assert keys(every(api, "labels?limit=1&since=2024-03-05")) == [(cell, "05") for cell in CELLS]
    assert keys(every(api, "labels?cell=a&until=2024-03-05")) == [("a", "04")]


def test_a_bad_label_is_refused_with_its_cause_and_nothing_is_stored(service, api):
    for slip, cause in [
        ({"label": "X"}, "label: Input should be 'H', 'F' or 'L'"),
        ({"label": None}, "label: "),
        ({"cell": "9999"}, "There is no cell 9999."),
        ({"cell": "11\0"}, "cell: "),
        ({"time": "yesterday"}, "is not a time"),
        ({"time": 20240305}, "ISO 8601"),
        ({"time": "2199-01-01"}, "in the future"),
        ({"time": "0001-01-01T00:00+14:00"}, "The year 1"),
        ({"superheat": float("nan")}, "superheat: "),
        ({"superheat": "nan"}, "superheat: "),
        ({"note": "x" * 501}, "at most 500"),
        ({"note": "\ud800"}, "Invalid JSON"),
        ({"lable": "H"}, "lable: "),
    ]:
        answer = api.post("/api/v1/labels", data=json.dumps(LABEL | slip), content_type="application/json")
        assert answer.status_code == 400 and cause in answer.json["error"], answer.text
    assert stored_labels(service) == []


def test_every_other_fault_is_json_too(api, stranger):
    post = {"path": "/api/v1/labels", "content_type": "application/json"}
    answers = [
        (400, api.get("/api/v1/readings?limit=5001")),
        (400, api.get("/api/v1/readings?snice=2024-03-01")),
        (400, api.get("/api/v1/readings?cursor=junk")),
        (400, api.post(**post, data="[" * 5000)),
        (401, stranger.get("/api/v1/cells")),
        (404, api.get("/api/v2/cells")),
        (405, api.delete("/api/v1/labels")),
        (413, api.post(**post, data=" " * 20_000)),
        (415, api.post("/api/v1/labels", data=LABEL)),
    ]
    assert [(answer.status_code, list(answer.json)) for _, answer in answers] == [(c, ["error"]) for c, _ in answers]


def test_schemathesis_finds_no_server_error_and_no_answer_that_the_document_denies(service, app, api):
    score(service, daily_readings(CELLS, end=END))
    raise_alerts(service, CELLS)
    api.post("/api/v1/labels", json=LABEL)
    headers = {"Authorization": api.environ_base["HTTP_AUTHORIZATION"]}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", app, headers=headers)
    schema.validate()
    load_all_checks()
    checks = CHECKS.get_by_names(["not_a_server_error", "status_code_conformance", "response_schema_conformance"])
    operations = [result.ok() for result in schema.get_all_operations()]
    routes = [rule for rule in app.url_map.iter_rules() if rule.rule.startswith("/api/")]
    assert len(operations) == len(routes) - 1  # all but the document itself
    statuses = set()

    def check(case):
        statuses.add(case.call_and_validate(headers=headers, checks=checks).status_code)
        if isinstance(case.body, dict):  # chance seldom finds a real cell and time, behind which lies the store
            body = case.body | {"cell": LABEL["cell"], "time": LABEL["time"]}
            statuses.add(case.operation.Case(body=body).call_and_validate(headers=headers, checks=checks).status_code)

    for operation in operations:
        for mode in schemathesis.GenerationMode:
            settings(max_examples=10)(given(case=operation.as_strategy(generation_mode=mode))(check))()
    assert {200, 201, 400, 404} <= statuses
