"""Every route in the URL map, with every role and with none, against a table that knows nothing of the decorators."""

import re

import pytest

from cellwatch.jobs.accounts import add_token
from cellwatch.web.app import create_app
from tests.support import daily_readings, load

RANKS = [None, "viewer", "operator", "engineer", "admin"]
LEAST_ROLE = {
    r"GET /(healthz|static/.*)|(GET|POST) /login": None,
    r"GET /(|cells/.*|trends/.*|alerts.*|report.*|metrics|api/v1/.*|password)|POST /(logout|password)": "viewer",
    r"(GET|POST) /labels/.*|POST /(alerts/.*|api/v1/labels)": "operator",
    r"(GET|POST) /engineering.*": "engineer",
    r"(GET|POST) /admin/.*": "admin",
}
USUAL = {"cell": "1101", "indicator": "temperature", "job": "sync", "filename": "base.css"}  # all else is a number
JUNK = ["\0", "9" * 30, "-1", "nan", "槽'\"<%s", "0001-01-01"]


def routes(app, junk=None):
    """The method, the address and the least role of each. Signing out comes last."""
    for rule in sorted(app.url_map.iter_rules(), key=lambda rule: rule.rule == "/logout"):
        usual = re.sub(r"<(?:[^>]*:)?(\w+)>", lambda part: USUAL.get(part[1], "1"), rule.rule)
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            roles = [role for pattern, role in LEAST_ROLE.items() if re.fullmatch(pattern, f"{method} {usual}")]
            assert len(roles) == 1, f"LEAST_ROLE must say once who may {method} {rule.rule}"
            yield method, re.sub(r"<.*?>", lambda _: junk, rule.rule) if junk else usual, roles[0]


def outcome(client, method, url):
    with client.open(url, method=method) as answer:
        if answer.status_code == 401 or (answer.status_code == 302 and answer.location.startswith("/login")):
            return "asked to sign in"
        return "failed" if answer.status_code >= 500 else "refused" if answer.status_code == 403 else "let in"


def expected(role, least):
    if RANKS.index(role) >= RANKS.index(least):
        return "let in"
    return "refused" if role else "asked to sign in"


def surprises(client, role):
    walked = list(routes(client.application))
    assert len(walked) > 50
    found = [(method, url, outcome(client, method, url), expected(role, least)) for method, url, least in walked]
    return [row for row in found if row[2] != row[3]]


@pytest.fixture
def plant(new_service):
    load(service := new_service(), daily_readings())
    return service


def test_a_stranger_gets_only_the_sign_in_page_and_healthz(plant, app_of):
    assert surprises(app_of(plant).test_client(), None) == []


@pytest.mark.parametrize("role", RANKS[1:])
def test_a_user_and_a_token_get_exactly_the_routes_of_their_role(plant, client_of, app_of, role):
    assert surprises(client_of(plant, role), role) == []
    program = app_of(plant).test_client()
    program.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {add_token(plant, 'program', role)}"
    assert surprises(program, role) == []


def test_a_stranger_cannot_tell_which_addresses_exist(plant, app_of):
    client = app_of(plant).test_client()
    asked = [("GET", "/nothing"), ("DELETE", "/"), ("OPTIONS", "/admin/users"), ("HEAD", "/"), ("GET", "/api/v9")]
    assert {outcome(client, *each) for each in asked} == {"asked to sign in"}


def test_a_route_that_names_no_role_is_refused_even_to_an_admin(plant):
    app = create_app(plant)
    app.add_url_rule("/forgotten", "forgotten", lambda: "secret")
    header = {"Authorization": f"Bearer {add_token(plant, 'program', 'admin')}"}
    assert app.test_client().get("/forgotten", headers=header).status_code == 403


def test_no_route_takes_a_post_on_the_strength_of_the_cookie_alone(plant, client_of):
    admin = client_of(plant, "admin")
    del admin.environ_base["HTTP_X_CSRFTOKEN"]
    posts = [url for method, url, _ in routes(admin.application) if method == "POST"]
    assert len(posts) > 20
    assert [url for url in posts if "This form is out of date" not in admin.post(url).text] == []


def test_junk_in_any_address_query_or_form_gives_no_server_error(service, admin):
    load(service, daily_readings())
    app, faults = admin.application, []
    app.testing = False  # so that one run lists them all
    for junk in JUNK:
        fields = dict.fromkeys(field_names(app), junk)
        for method, url, _ in dict.fromkeys([*routes(app, junk), *routes(app)]):
            given = {"data" if method == "POST" else "query_string": fields}
            if url != "/logout" and admin.open(url, method=method, **given).status_code >= 500:
                faults.append((method, url, junk))
    assert faults == []


def field_names(app):
    """Whatever a template may send."""
    sources = " ".join(app.jinja_loader.get_source(app.jinja_env, name)[0] for name in app.jinja_env.list_templates())
    found = re.findall(r'name="(\w+)"|ui\.(?:field|select|checkbox)\("(\w+)"|url_with\((\w+)=', sources)
    return sorted({name for names in found for name in names} - {"", "csrf_token"})
