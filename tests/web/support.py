"""Users and clients for tests of pages."""

import re
from functools import partial
from html import unescape
from unittest.mock import patch

import pandas as pd
from flask.testing import FlaskClient
from werkzeug.security import generate_password_hash

from cellwatch.jobs import accounts
from cellwatch.jobs.refresh import refresh
from cellwatch.plant.states import STATES
from cellwatch.store import labels, models, readings, runs
from cellwatch.store.accounts import named
from cellwatch.store.states import states as state_rows
from cellwatch.store.tables import utc_now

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


def give_states(service, states, on_trial=False, doubt="", reasons=(), chance=0.8):
    """Serves a model that has no content, and gives every reading of each cell the state named for it."""
    with service.store.write() as db:
        described = {"method": "ssnel", "seed": 0, "figures": {}, "settings": {}, "content": b""}
        added = models.models.insert().values(trained_at=utc_now(), accepted=True, on_trial=on_trial, **described)
        models.serve(db, version := db.execute(added).inserted_primary_key[0])
        for cell, time in readings.load(db, list(states))[["cell", "time"]].itertuples(index=False):
            chances = {f"p_{state}": chance if state == states[cell] else (1 - chance) / 2 for state in STATES}
            scored = {"model": version, "doubt": doubt, "live": True, "reasons": list(reasons), "scored_at": utc_now()}
            db.execute(state_rows.insert().values(cell=cell, time=time, state=states[cell], **chances, **scored))
    refresh(service)


def finish_run(service, job, outcome="succeeded"):
    with service.store.write() as db:
        runs.finish(db, runs.claim(db, job, "schedule", "test"), outcome, "")


def labels_in_force(service):
    with service.store.read() as db:
        return labels.in_force(db)


def suggest_today(service, cells):
    with service.store.write() as db:
        labels.suggest(db, service.calendar.day_start(utc_now()), pd.DataFrame({"cell": cells, "kind": "random"}))
