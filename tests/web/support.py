"""Users and clients for tests of pages."""

import re
from functools import partial
from html import unescape
from unittest.mock import patch

from flask.testing import FlaskClient
from werkzeug.security import generate_password_hash

from cellwatch.jobs import accounts
from cellwatch.store.accounts import named

PASSWORD = "correct horse"


def ensure_user(service, name, role):
    """With a cheap hash, as a real one takes a tenth of a second."""
    with service.store.read() as db:
        if named(db, name):
            return
    with patch.object(accounts, "generate_password_hash", partial(generate_password_hash, method="pbkdf2:sha256:1")):
        accounts.add_user(service, name, role, PASSWORD)


def text_of(response):
    """What a person reads on the page."""
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", response.text.partition("<body")[2].partition(">")[2])).split())


def hidden_field(response, name):
    return unescape(re.search(rf'name="{name}"[^>]*? value="([^"]*)"', response.text)[1])


class SignedInClient(FlaskClient):
    """Sends the CSRF token with every request, as the pages' forms do."""

    def sign_in(self, name):
        token = hidden_field(self.get("/login"), "csrf_token")
        assert self.post("/login", data={"username": name, "password": PASSWORD, "csrf_token": token}).status_code < 400
        self.environ_base["HTTP_X_CSRFTOKEN"] = hidden_field(self.get("/no-such-page"), "csrf_token")
        return self
