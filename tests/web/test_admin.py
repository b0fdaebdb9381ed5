import re

import pytest

from cellwatch.store import accounts, audit
from tests.web.support import PASSWORD, ensure_user, hidden_field, text_of


def account(service, name):
    with service.store.read() as db:
        return accounts.named(db, name)


def test_an_admin_adds_changes_and_disables_a_user_and_the_trail_says_so(service, admin, client_of):
    admin.post("/admin/users", data={"name": "<b>李</b>", "role": "operator", "password": PASSWORD})
    user = f"/admin/users/{account(service, '<b>李</b>').id}"
    client = client_of(service, "operator", "<b>李</b>")
    admin.post(f"{user}/role", data={"role": "engineer"})
    admin.post(f"{user}/password", data={"password": "a new password"})
    assert client.get("/").status_code == 302
    admin.post(f"{user}/enabled", data={"enabled": "no"})
    assert "<b>李</b> Disabled Engineer" in text_of(admin.get("/admin/users"))
    assert "Enable the user" in text_of(admin.get(user))
    trail = text_of(admin.get("/admin/audit"))
    deeds = ["Disabled a user", "Changed a password", "Changed a role", "Added a user"]
    assert re.findall(r"(\w+ a \w+) <b>李</b>", trail) == deeds
    assert "a new password" not in trail


def test_a_user_that_cannot_be_added_is_explained_and_what_was_typed_stays(admin):
    for slip, why in [
        ({"name": "ADMIN"}, "The name ADMIN is taken."),
        ({"name": "schedule"}, "is taken."),
        ({"name": "x" * 65}, "1 to 64 printable"),
        ({"name": "a\0b"}, "1 to 64 printable"),
        ({"password": "short"}, "8 to 256 characters"),
        ({"role": "root"}, "A role is viewer"),
    ]:
        form = {"name": "li", "role": "viewer", "password": PASSWORD} | slip
        answer = admin.post("/admin/users", data=form)
        assert (answer.status_code, why in text_of(answer)) == (400, True)
        assert f'value="{form["name"]}"' in answer.text and PASSWORD not in answer.text


@pytest.mark.parametrize(("change", "value"), [("enabled", "no"), ("role", "viewer")])
def test_the_last_admin_stays_one(service, admin, client_of, change, value):
    url = f"/admin/users/{account(service, 'admin').id}/{change}"
    assert "admin is the last admin" in text_of(admin.post(url, data={change: value}))
    other = client_of(service, "admin", "other")
    assert other.post(url, data={change: value}).status_code == 303
    assert other.post(f"/admin/users/{account(service, 'other').id}/{change}", data={change: value}).status_code == 400


def test_a_token_is_shown_once_and_works_until_it_is_revoked(admin, stranger):
    page = admin.post("/admin/tokens", data={"name": "wall", "role": "viewer"})
    token = re.search(r"/login#token=(cw_\w+)", page.text)[1]
    header = {"Authorization": f"Bearer {token}"}
    assert stranger.get("/api/v1/cells", headers=header).status_code == 200
    listing = admin.get("/admin/tokens")
    assert token not in listing.text
    admin.post("/admin/tokens/revoke", data={"name": hidden_field(listing, "name")})
    assert stranger.get("/api/v1/cells", headers=header).status_code == 401


def test_the_audit_trail_is_paged_and_shows_sign_ins_only_when_asked(service, admin):
    with service.store.write() as db:
        for number in range(150):
            audit.record(db, "li", "range.set", reason=number)
    first = admin.get("/admin/audit?action=range.set")
    second = admin.get(re.search(r'href="([^"]+)" rel="next"', first.text)[1].replace("&amp;", "&"))
    assert re.findall(r"“(\d+)”", text_of(first) + text_of(second)) == [str(n) for n in range(149, -1, -1)]
    assert "127.0.0.1" not in admin.get("/admin/audit?before=10").text
    assert "Signed in 127.0.0.1 admin" in text_of(admin.get("/admin/audit?action=sign_in"))


def test_the_audit_trail_says_what_was_done_in_the_readers_language(service, admin):
    ensure_user(service, "li", "viewer")
    admin.post(f"/admin/users/{account(service, 'li').id}/role", data={"role": "engineer"})
    assert "Changed a role li · Viewer → Engineer admin" in text_of(admin.get("/admin/audit"))
    assert "更改了角色 li" in text_of(admin.get("/admin/audit?lang=zh"))
