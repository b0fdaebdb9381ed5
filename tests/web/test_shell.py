import re
import socket
import sqlite3

import pytest
from sqlalchemy import event

from cellwatch.errors import CellwatchError
from cellwatch.web.app import create_app
from cellwatch.web.server import listen
from tests.support import daily_readings, load
from tests.web.support import text_of


@pytest.fixture
def store_kind():
    return "sqlite"


def test_an_unknown_page_says_so(viewer):
    response = viewer.get("/no-such-page")
    assert response.status_code == 404
    assert "There is no such page" in text_of(response)


def test_the_menu_offers_only_what_the_role_may_open(viewer, operator, engineer, admin):
    links = ("nav-overview.index", "nav-labelling.new", "nav-engineering", "nav-admin")
    pages = [client.get("/").text for client in (viewer, operator, engineer, admin)]
    assert [[link for link in links if link in page] for page in pages] == [list(links[:n]) for n in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("accepted", "word"), [("zh-TW,en;q=0.5", "总览"), ("de,en;q=0.8,zh;q=0.5", "Overview"), ("fr", "Overview")]
)
def test_the_language_follows_the_browser(viewer, accepted, word):
    assert word in text_of(viewer.get("/", headers={"Accept-Language": accepted}))


def test_a_picked_language_lasts(viewer):
    viewer.get("/?lang=zh")
    assert "总览" in text_of(viewer.get("/?lang=klingon", headers={"Accept-Language": "en"}))


def test_under_a_sub_path_every_address_keeps_the_prefix(service, admin):
    load(service, daily_readings())
    for path in ("/", "/cells/1101", "/labels/new"):
        assert admin.get(path).status_code == 200  # nothing remembered from here may leak
        page = admin.get(path, environ_overrides={"SCRIPT_NAME": "/plant"}).text
        addresses = re.findall(r'(?:href|src|action|hx-get|data-source)="(/[^"]*)"', page)
        assert {address.split("/")[1] for address in addresses} == {"plant"}


def test_a_simulated_plant_says_so_even_before_signing_in(service):
    pages = [create_app(service, simulated=simulated).test_client().get("/login") for simulated in (True, False)]
    assert ["Simulated data" in text_of(page) for page in pages] == [True, False]


def test_a_store_that_is_away_gives_a_clear_503_until_it_is_back(service, viewer):
    def refuse(*_):
        raise sqlite3.OperationalError("unable to open database file")

    service.store.engine.dispose()
    event.listen(service.store.engine, "do_connect", refuse)
    for path in ("/", "/cells/1101", "/no-such-page"):
        response = viewer.get(path)
        assert (response.status_code, response.headers["Retry-After"]) == (503, "15")
        assert "The store is not available" in text_of(response)
    assert "database is away" in viewer.get("/api/v1/cells").json["error"]
    event.remove(service.store.engine, "do_connect", refuse)
    assert viewer.get("/").status_code == 200


def test_a_full_store_says_that_nothing_was_saved(service, operator):
    load(service, daily_readings())
    event.listen(service.store.engine, "checkout", lambda connection, *_: connection.execute("PRAGMA max_page_count=1"))
    labels = ({"cell": "1101", "label": "F", "note": "槽" * 500, "operator": f"op{n}"} for n in range(500))
    response = next(
        answer for answer in (operator.post("/labels/new", data=each) for each in labels) if answer.status_code != 303
    )
    assert response.status_code == 503
    assert "nothing was saved" in text_of(response)


def test_a_bug_gives_a_page_without_a_traceback(app, viewer, monkeypatch):
    app.testing = False
    monkeypatch.setattr("cellwatch.web.overview.snapshot", lambda db: 1 / 0)
    response = viewer.get("/")
    assert response.status_code == 500
    assert "Something went wrong" in text_of(response) and "ZeroDivision" not in response.text


def test_a_request_past_the_limit_is_refused(operator):
    response = operator.post("/labels/new", data={"cell": "1101"}, environ_overrides={"CONTENT_LENGTH": str(10**9)})
    assert response.status_code == 413
    assert "larger than the server accepts" in text_of(response)


def test_a_port_in_use_is_named(service):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(CellwatchError, match=f"Cannot listen on 127.0.0.1, port {port}"):
            listen(service, None, port)
