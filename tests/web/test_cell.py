import json
import re
from datetime import timedelta
from html import unescape

import numpy as np
import pandas as pd
import pytest

from cellwatch.jobs.refresh import refresh
from cellwatch.plant.ranges import Range
from cellwatch.store import ranges, wording
from tests.support import daily_readings, load, today
from tests.web.support import give_states, text_of

SWING = {"indicator": "swing", "value": 9.4, "usual": 5.0, "against": "cell", "weight": 0.7}


@pytest.fixture
def store_kind(request):
    return getattr(request, "param", "sqlite")


def trend(client, path, indicator="temperature"):
    """Fails on NaN, which is not JSON."""
    trends = json.loads(client.get(path).text, parse_constant=pytest.fail)
    return next(series for series in trends["indicators"] if series["indicator"] == indicator)


def test_a_cell_says_its_state_how_sure_why_and_what_to_check(service, viewer):
    load(service, daily_readings(temperature=940.0))
    give_states(service, {"1101": "L"}, reasons=[SWING])
    with service.store.write() as db:
        wording.put(db, "temperature.high.check", "en", "Call the foreman.")
    text = text_of(viewer.get("/cells/1101"))
    for said in (
        "Unstable For 4 days",
        "L Unstable 80%",
        "Why Swing lately 9.4 mV, usually 5.0",
        "Temperature 940 °C, above 929 For 4 days · 5 readings in a row High temperature means high superheat",
        "Call the foreman.",
        "Slow voltage swings point to an unsteady metal pad.",
    ):
        assert said in text


@pytest.mark.parametrize(
    ("state", "temperature", "verdict"),
    [
        ("L", 940.0, "agree. Both"),
        ("F", 929.0, "agree. Neither"),
        ("F", 940.0, "differ. The model finds"),
        ("H", 922.0, "differ. The model sees"),
    ],
)
def test_the_page_says_whether_model_and_ranges_agree(service, viewer, state, temperature, verdict):
    load(service, daily_readings(temperature=temperature))
    give_states(service, {"1101": state})
    assert f"Model and ranges {verdict}" in text_of(viewer.get("/cells/1101"))


def test_a_stale_cell_shows_no_current_state_or_advice(service, viewer):
    load(service, daily_readings(end=today() - timedelta(days=400), temperature=940.0))
    give_states(service, {"1101": "L"})
    text = text_of(viewer.get("/cells/1101"))
    assert "No fresh data" in text and "Its last state was L" in text and "Last known values" in text
    assert "How sure" not in text and "What to check" not in text
    assert trend(viewer, "/trends/1101")["values"] == [940] * 5


def test_a_cell_with_nothing_usable_still_has_a_page(service, viewer):
    empty = daily_readings(["1109"]).assign(
        temperature=np.nan, molecular_ratio=np.nan, metal_level=np.nan, bath_level=np.nan
    )
    load(service, pd.concat([daily_readings(), empty]))
    assert "None of its recent readings holds a usable value" in text_of(viewer.get("/cells/1109"))
    assert viewer.get("/trends/1109?span=all").json["indicators"] == []


@pytest.mark.parametrize("store_kind", ["sqlite", "postgresql"], indirect=True)
def test_any_text_is_a_cells_name(service, viewer):
    names = ["0101", "101", "A/1", "/a//b/", "x/../y", "一厂房 3#", "50%?&", "<i>'\"", "new"]
    load(service, daily_readings(names))
    links = re.findall(r'<li class="at-[^"]*"><a href="([^"]*)"', viewer.get("/").text)
    pages = [viewer.get(unescape(link)) for link in links]
    assert sorted(unescape(re.search(r"<h1>Cell (.*)</h1>", page.text)[1]) for page in pages) == sorted(names)
    for page in pages:
        assert "<i>'" not in page.text
        assert len(trend(viewer, unescape(re.search(r'data-source="([^"]*)"', page.text)[1]))["values"]) == 5


def test_an_unknown_cell_is_named(viewer):
    response = viewer.get("/cells/9999")
    assert response.status_code == 404
    assert "There is no cell 9999." in text_of(response)


def test_a_long_span_is_loaded_only_when_asked_for(service, viewer):
    load(service, daily_readings(days=500))
    counts = [len(trend(viewer, f"/trends/1101?span={span}")["times"]) for span in ("", "week", "year", "all")]
    assert counts == [31, 8, 366, 500]


def test_the_median_is_of_the_cells_own_section(service, viewer):
    heat = {"1101": 920.0, "1102": 921.0, "1103": 928.0, "1201": 900.0, "1202": 900.0}
    load(service, pd.concat(daily_readings([cell], temperature=value) for cell, value in heat.items()))
    series = trend(viewer, "/trends/1101")
    assert (series["medians"], series["median_times"]) == ([921] * 5, series["times"])


def test_the_band_is_the_range_that_held_at_each_reading(service, viewer):
    load(service, daily_readings(days=3, swing=5.0))
    with service.store.write() as db:
        ranges.add(db, Range("temperature", 910, 935, "engineer", since=today()))
    refresh(service)
    assert trend(viewer, "/trends/1101")["upper"] == [929, 929, 935]
    assert trend(viewer, "/trends/1101", "swing")["upper"] == [None] * 3


def test_states_and_labels_are_on_the_time_axis(service, operator):
    load(service, daily_readings(days=2))
    give_states(service, {"1101": "L"}, doubt="unsure")
    load(service, daily_readings(days=1, end=today() - timedelta(days=2)))
    operator.post("/labels/new", data={"cell": "1101", "label": "H", "note": "Red shell", "superheat": "14.5"})
    trends = operator.get("/trends/1101").json
    assert [state["letter"] for state in trends["states"]] == ["–", "L?", "L?"]
    assert [label["title"] for label in trends["labels"]] == ["H · operator · Superheat 14.5 °C · Red shell"]
