"""Signing in, staying signed in, and what stands between a browser and the app."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
import time_machine
from sqlalchemy import event, select
from werkzeug.security import generate_password_hash

from cellwatch.errors import CellwatchError
from cellwatch.jobs import accounts, sign_in
from cellwatch.store import schema
from cellwatch.store.tables import utc_now
from cellwatch.web.app import create_app
from tests.web.support import PASSWORD, ensure_user, hidden_field, text_of

PROXIED = {"X-Forwarded-Prefix": "/cellwatch", "X-Forwarded-Proto": "https", "X-Forwarded-For": "10.1.1.1"}


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    cheap = partial(generate_password_hash, method="pbkdf2:sha256:1")
    monkeypatch.setattr(accounts, "generate_password_hash", cheap)
    monkeypatch.setattr(sign_in, "_decoy_hash", lambda: cheap("decoy"))


@pytest.fixture
def service(new_service):
    return new_service()


on_both_stores = pytest.mark.parametrize("kind", ["sqlite", "postgresql"])


def submit(client, url="/login", address="127.0.0.1", **form):
    csrf_token = hidden_field(client.get("/login"), "csrf_token")
    return client.post(url, data={"csrf_token": csrf_token, **form}, environ_base={"REMOTE_ADDR": address})


def is_signed_in(client):
    return client.get("/api/v1/cells").status_code == 200


def later(**span):
    return time_machine.travel(utc_now() + timedelta(**span))


def test_signing_in_leads_back_to_the_page_that_was_asked_for(service, stranger):
    ensure_user(service, "li", "viewer")
    form = stranger.get("/cells/%E6%A7%BD%3F1?span=7&x=%26").location
    assert submit(stranger, form, username="li", password=PASSWORD).location == "/cells/%E6%A7%BD%3F1?span=7&x=%26"
    assert is_signed_in(stranger)


def test_a_form_sent_after_its_sign_in_ended_leads_back_to_the_form(stranger):
    answer = stranger.post("/labels/new", headers={"Referer": "http://localhost/labels/new?cell=7"})
    assert answer.location == "/login?next=/labels/new?cell%3D7"


@pytest.mark.parametrize(
    "target", ["https://other.example/", "//other.example", "/\\other.example", "/\t/other.example", "javascript:x"]
)
def test_signing_in_never_leads_to_another_site(service, stranger, target):
    ensure_user(service, "li", "viewer")
    assert submit(stranger, username="li", password=PASSWORD, next=target).location == "/"


def test_a_name_may_be_typed_in_any_case_or_width(service, stranger):
    ensure_user(service, "Li01", "viewer")
    submit(stranger, username=" ｌＩ０１ ", password=PASSWORD)
    assert is_signed_in(stranger)


@on_both_stores
def test_every_wrong_name_or_password_gets_the_same_answer(new_service, app_of, kind):
    service = new_service(kind)
    ensure_user(service, "li", "viewer")
    token, client = accounts.add_token(service, "mes", "admin"), app_of(service).test_client()
    for name, password in [("li", "wrong"), ("nobody", "decoy"), ("mes", token), ("l\0i", PASSWORD), ("", "")]:
        answer = submit(client, username=name, password=password)
        assert (answer.status_code, "The name or the password is wrong." in answer.text) == (400, True)
    assert not is_signed_in(client)


def test_a_store_with_no_user_says_how_to_add_one(service, stranger):
    assert "cellwatch user add NAME --role admin" in text_of(stranger.get("/login"))
    ensure_user(service, "li", "viewer")
    assert "user add" not in text_of(stranger.get("/login"))


def test_the_store_holds_no_password_token_or_sign_in_key(service, monkeypatch):
    monkeypatch.undo()
    accounts.add_user(service, "li", "viewer", PASSWORD)
    secrets = [
        PASSWORD,
        accounts.add_token(service, "mes", "viewer"),
        sign_in.with_password(service, "li", PASSWORD, ""),
    ]
    with service.store.read() as db:
        stored = repr([db.execute(select(table)).all() for table in schema.whole_metadata().sorted_tables])
    assert "scrypt:" in stored
    assert [secret for secret in secrets if secret in stored] == []


@on_both_stores
def test_guessing_is_throttled_across_hosts_but_only_there_and_not_for_long(new_service, kind):
    service = new_service(kind)
    ensure_user(service, "li", "viewer")
    one, other = (create_app(service).test_client() for _ in range(2))
    assert {submit(one, username="li", password="guess").status_code for _ in range(5)} == {400}
    assert submit(other, username="LI", password=PASSWORD).status_code == 429
    assert submit(other, address="10.0.0.2", username="li", password=PASSWORD).status_code == 303
    with later(minutes=4):
        assert {submit(one, username="li", password="guess").status_code for _ in range(5)} == {429}
    with later(minutes=5, seconds=2):
        assert submit(one, username="li", password=PASSWORD).status_code == 303


def outcome(service, name, address):
    with pytest.raises(CellwatchError) as caught:
        sign_in.with_password(service, name, "guess", address)
    return "throttled" if caught.type is sign_in.Throttled else "checked"


def test_guesses_spread_over_names_or_addresses_are_throttled_too(service):
    assert [outcome(service, "li", f"10.0.0.{number}") for number in range(35)].count("checked") == 30
    assert [outcome(service, f"name{number}", "10.0.1.1") for number in range(65)].count("checked") == 60


@on_both_stores
def test_guesses_sent_at_once_are_all_counted(new_service, kind):
    service = new_service(kind)
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(lambda _: outcome(service, "li", "10.0.0.1"), range(12))).count("checked") == 5


@on_both_stores
def test_a_sign_in_and_its_forms_hold_on_another_host(new_service, client_of, kind):
    service = new_service(kind)
    client = client_of(service, "viewer")
    client.application = create_app(service)
    assert is_signed_in(client)
    assert client.post("/logout").status_code == 303


def test_each_store_has_its_own_secret(new_service):
    assert sign_in.cookie_secret(new_service()) != sign_in.cookie_secret(new_service())


def test_a_sign_in_and_its_form_outlast_a_shift(operator):
    with later(hours=13):
        assert operator.post("/logout").status_code == 303


def test_a_sign_in_that_may_write_ends_only_when_it_lies_unused(operator):
    for days in (2, 4, 6):
        with later(days=days):
            assert is_signed_in(operator)
    with later(days=10):
        assert not is_signed_in(operator)


def test_a_display_stays_signed_in_for_years_reads_only_and_ends_with_its_token(service, stranger):
    submit(stranger, token=accounts.add_token(service, "wall", "admin"))
    assert stranger.get("/admin/users").status_code == stranger.get("/labels/new").status_code == 403
    for days in (300, 600, 900):
        with later(days=days):
            assert stranger.get("/").status_code == 200
    with later(days=901):
        assert is_signed_in(stranger)
        accounts.revoke_token(service, "wall")
        assert not is_signed_in(stranger)


def test_signing_out_ends_a_copy_of_the_cookie_but_not_other_terminals(app, service, client_of):
    leaving, staying, copy = client_of(service, "operator"), client_of(service, "operator"), app.test_client()
    name = app.config["SESSION_COOKIE_NAME"]
    copy.set_cookie(name, leaving.get_cookie(name).value)
    assert is_signed_in(copy)
    leaving.post("/logout")
    assert [is_signed_in(client) for client in (leaving, copy, staying)] == [False, False, True]


@on_both_stores
def test_disabling_a_user_ends_their_sign_ins_for_good(new_service, client_of, kind):
    service = new_service(kind)
    client = client_of(service, "operator", "li")
    accounts.set_enabled(service, "li", False)
    assert not is_signed_in(client)
    assert submit(client, username="li", password=PASSWORD).status_code == 400
    accounts.set_enabled(service, "li", True)
    assert not is_signed_in(client)
    assert submit(client, username="li", password=PASSWORD).status_code == 303


def test_a_new_role_holds_at_once(service, engineer):
    accounts.set_role(service, "engineer", "viewer")
    assert engineer.get("/labels/new").status_code == 403


def test_changing_ones_password_signs_out_only_the_other_browsers(service, client_of, stranger):
    here, elsewhere = client_of(service, "viewer"), client_of(service, "viewer")
    form = {"current": PASSWORD, "password": "a new password", "again": "a new password"}
    for slip in ({"current": "wrong"}, {"again": "another one"}, {"password": "short", "again": "short"}):
        assert here.post("/password", data=form | slip).status_code == 400
    assert is_signed_in(elsewhere)
    assert here.post("/password", data=form).status_code == 303
    assert (is_signed_in(here), is_signed_in(elsewhere)) == (True, False)
    assert submit(stranger, username="viewer", password=PASSWORD).status_code == 400
    assert submit(stranger, username="viewer", password="a new password").status_code == 303


def test_a_token_opens_the_pages_and_leaves_no_sign_in_behind(service, stranger):
    header = {"Authorization": f"Bearer {accounts.add_token(service, 'wall', 'viewer')}"}
    assert stranger.get("/", headers=header).status_code == 200
    assert not is_signed_in(stranger)


@pytest.mark.parametrize("header", ["Bearer cw_wrong", "Bearer", "Bearer a=b"])
def test_a_wrong_token_is_refused_whatever_the_cookie(admin, header):
    answer = admin.get("/", headers={"Authorization": header})
    assert (answer.status_code, answer.headers["WWW-Authenticate"].strip()) == (401, "Bearer")


def test_a_script_is_told_that_it_is_signed_out_instead_of_being_handed_the_form(stranger):
    assert stranger.get("/", headers={"HX-Request": "true"}).status_code == 401


def test_the_sign_in_form_needs_its_csrf_token(service, stranger):
    ensure_user(service, "li", "viewer")
    assert "This form is out of date" in stranger.post("/login", data={"username": "li", "password": PASSWORD}).text
    assert not is_signed_in(stranger)


def test_checking_a_request_takes_one_query_and_writes_nothing(app, service, admin):
    statements = []
    event.listen(service.store.engine, "before_cursor_execute", lambda *call: statements.append(call[2].split()[0]))
    with later(hours=2):
        assert admin.get("/api/v1/openapi.json").status_code == 200
    assert statements == ["SELECT"]


@pytest.mark.parametrize("url", ["/login", "/", "/api/v1/cells", "/static/base.css"])
def test_every_answer_carries_the_protective_headers(stranger, url):
    with stranger.get(url) as answer:
        policy = answer.headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert answer.headers["X-Content-Type-Options"] == "nosniff"


def test_behind_a_trusted_proxy_redirects_keep_the_prefix_and_the_cookie_is_secure(new_service, app_of):
    client = app_of(new_service(web={"trusted_proxies": ["127.0.0.0/8"]})).test_client()
    assert client.get("/cells/7", headers=PROXIED).location == "/cellwatch/login?next=/cellwatch/cells/7"
    cookie = set(client.get("/login", headers=PROXIED).headers["Set-Cookie"].split("; "))
    assert {"Secure", "HttpOnly", "SameSite=Lax", "Path=/cellwatch"} <= cookie


@pytest.mark.parametrize("trusted", [[], ["10.9.9.9"]])
def test_forwarded_headers_from_anyone_else_are_ignored(new_service, app_of, trusted):
    client = app_of(new_service(web={"trusted_proxies": trusted})).test_client()
    assert client.get("/cells/7", headers=PROXIED).location == "/login?next=/cells/7"
    assert "Secure" not in client.get("/login", headers=PROXIED).headers["Set-Cookie"]
