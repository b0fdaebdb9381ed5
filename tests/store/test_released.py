"""A store that any release saved opens, whole, in this one."""

import json
import sqlite3
from contextlib import closing
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from cellwatch.config import parse_config
from cellwatch.jobs.accounts import add_token
from cellwatch.jobs.history import whole_histories
from cellwatch.jobs.service import Service
from cellwatch.jobs.sign_in import confirm_password
from cellwatch.model.serving import Model
from cellwatch.plant.states import PROBABILITY_COLUMNS
from cellwatch.store import alerts, models, schema, states, wording
from cellwatch.store.restoring import restore
from cellwatch.web.app import create_app
from tests.store.release import PASSWORD, RELEASED, SCHEMAS, exports, schema_sql


@pytest.fixture(params=sorted(RELEASED.glob("*.sql")), ids=lambda dump: dump.stem)
def dump(request):
    return request.param


@pytest.fixture
def opened(dump, store_kind, new_service, tmp_path):
    """In place on SQLite, and as a restored backup on PostgreSQL."""
    with closing(sqlite3.connect(tmp_path / "cellwatch.db")) as db:
        db.executescript(dump.read_text(encoding="utf-8"))
    if store_kind == "sqlite":
        service = Service.create(parse_config({"plant": {"timezone": "Asia/Shanghai"}}, tmp_path))
    else:
        service = new_service(store_kind)
        restore(service.store, tmp_path / "cellwatch.db", "Asia/Shanghai", replace=False)
    yield service
    service.store.close()


def test_todays_format_has_a_saved_store():
    assert (RELEASED / f"{schema.REVISION}.sql").exists()


def test_a_released_store_gives_the_same_exports(opened, dump):
    for kind, frame in exports(opened).items():
        then = pd.read_csv(StringIO("\n".join(json.loads(dump.with_suffix(".json").read_text())[kind])))
        assert len(then)
        pd.testing.assert_frame_equal(pd.read_csv(StringIO(frame.to_csv(index=False)))[then.columns], then)


def test_a_released_model_gives_the_states_that_it_gave(opened):
    with opened.store.read() as db:
        model, then = Model.from_bytes(models.content(db, models.serving(db).id)), states.load(db)
    [history] = whole_histories(opened)
    now = model.score(history, np.ones(len(history), bool))
    np.testing.assert_allclose(now[PROBABILITY_COLUMNS], then[PROBABILITY_COLUMNS], atol=1e-3)


def test_a_released_store_keeps_its_users_alerts_and_wording_and_serves_its_pages(opened):
    assert confirm_password(opened, "engineer", PASSWORD, "127.0.0.1").role == "engineer"
    with opened.store.read() as db:
        assert "Checked." in [alert.note for alert in alerts.open_now(db)]
        assert wording.load(db).own["L.word"]["en"] == "Restless"
    client, bearer = create_app(opened).test_client(), {"Authorization": f"Bearer {add_token(opened, 't', 'admin')}"}
    for page in ("/", "/cells/1101", "/alerts", "/engineering/models/1", "/engineering/ranges", "/admin/audit"):
        assert client.get(page, headers=bearer).status_code == 200


@pytest.mark.parametrize("kind", SCHEMAS)
def test_the_schema_for_the_plants_dba_is_current(kind):
    assert SCHEMAS[kind].read_text(encoding="utf-8") == schema_sql(kind)
