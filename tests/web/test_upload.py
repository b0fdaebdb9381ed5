import io

import pytest

from tests.historians import exported, stored
from tests.web.support import text_of

REPORT = "日报\n槽号,日期,电解温度,<b>电流</b>\n1101,01/02/2024,950,196\n1102,01/02/2024,<i>hot</i>,196\n"
SETTINGS = {"encoding": "gb18030", "date_order": "dmy"}


def upload(client, content, kind="readings"):
    return client.post("/engineering/upload", data={"kind": kind, "file": (io.BytesIO(content), "日报.csv")})


def test_a_file_is_previewed_with_its_settings_and_stored_only_when_confirmed(engineer, service):
    preview = upload(engineer, REPORT.encode("gb18030")).location
    assert "not utf-8 text" in text_of(engineer.get(preview))
    assert "date_order" in text_of(engineer.get(preview, query_string={"encoding": "gb18030"}))
    shown = engineer.get(preview, query_string=SETTINGS)
    assert "1101 2024-02-01 00:00 950 °C" in text_of(shown).replace("\xa0", " ") and "not a number" in text_of(shown)
    assert "<i>hot" not in shown.text and "<b>电流" not in shown.text
    assert stored(service) == []
    assert "2 new readings" in text_of(engineer.post(preview, data=SETTINGS, follow_redirects=True))
    assert stored(service, "temperature")[0] == ("1101", "2024-02-01T00:00", 950)
    assert engineer.post(preview, data=SETTINGS).status_code == 404


@pytest.mark.parametrize("store_kind", ["sqlite"])
def test_labels_are_uploaded_and_an_upload_is_its_owners_alone(engineer, admin, service):
    preview = upload(engineer, b"cell,time,label\n1101,2024-03-25,h", "labels").location
    assert admin.get(preview).status_code == 404
    assert "Labels wait" in text_of(engineer.get(preview))
    engineer.post(preview)
    assert exported(service, "labels")["label"].tolist() == ["H"]


@pytest.mark.parametrize("store_kind", ["sqlite"])
def test_no_file_or_too_large_a_one_is_refused_on_the_form(engineer, app):
    assert "Choose a file" in text_of(engineer.post("/engineering/upload"))
    assert app.config["MAX_CONTENT_LENGTH"] < 21 * 2**20
    app.config["MAX_CONTENT_LENGTH"] = 1000
    refusal = upload(engineer, b"x" * 2000)
    assert refusal.status_code == 413 and "too large" in text_of(refusal)
