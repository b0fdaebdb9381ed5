import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellwatch.model import examples, features
from cellwatch.model.features import BASELINE, HISTORY, NOW, RECENT, describe
from cellwatch.plant.indicators import INDICATOR_NAMES
from tests.model.plants import START, labels_of, plant

TEMPERATURE, RATIO = INDICATOR_NAMES.index("temperature"), INDICATOR_NAMES.index("molecular_ratio")


def one_cell(days, **columns):
    times = START + pd.to_timedelta(days, "D")
    return pd.DataFrame({"cell": "1", "time": times, "era": 0, "ordinary": True} | columns)


def last(readings):
    return describe(readings, np.array([len(readings) - 1]))[0]


def ragged(seed, cell="1", rows=150):
    """Uneven times, long gaps, holes, outages and perhaps a new era."""
    random = np.random.default_rng(seed)
    days = np.cumsum(random.choice([1 / 3, 0.9, 1, 2, 20], rows, p=[0.3, 0.2, 0.35, 0.12, 0.03]))
    values = np.where(random.random((rows, 10)) < random.random(10), np.nan, random.uniform(1, 900, (rows, 10)))
    readings = one_cell(days, **dict(zip(INDICATOR_NAMES, values.T, strict=True)))
    return readings.assign(cell=cell, era=np.cumsum(random.random(rows) < 0.005), ordinary=random.random(rows) > 0.1)


@given(st.integers(0, 1000))
def test_a_reading_is_described_alike_from_the_history_span_and_from_the_whole_past(seed):
    readings = ragged(seed)
    span = readings[readings["time"] >= readings["time"].max() - HISTORY]
    np.testing.assert_allclose(last(span), last(readings), rtol=1e-8)


@given(st.integers(0, 1000), st.integers(0, 149))
def test_neither_later_readings_nor_other_cells_change_a_description(seed, row):
    own = ragged(seed, "2")
    together = pd.concat([ragged(seed + 1, "1"), own, ragged(seed + 2, "3")])
    np.testing.assert_allclose(describe(together, np.array([150 + row]))[0], last(own[: row + 1]), rtol=1e-8)


def test_a_new_era_has_no_past():
    described = last(one_cell([0, 1, 2], temperature=[900, 900, 960], era=[0, 0, 1]))
    assert described[[NOW, RECENT, BASELINE], TEMPERATURE] == pytest.approx(960)


def test_an_outage_shows_in_its_own_reading_but_not_in_the_baseline():
    described = last(one_cell([0, 1, 2], temperature=[950, 950, 900], ordinary=[True, True, False]))
    assert described[BASELINE, TEMPERATURE] == pytest.approx(950)
    assert described[NOW, TEMPERATURE] < 910


@pytest.mark.parametrize(("age", "expected"), [(7, 2.4), (8, np.nan)])
def test_a_lab_value_speaks_for_a_week_and_no_longer(age, expected):
    described = last(one_cell([0, age], temperature=950, molecular_ratio=[2.4, np.nan]))
    assert described[NOW, RATIO] == pytest.approx(expected, nan_ok=True)


def test_a_reading_taken_a_little_early_is_described_like_a_punctual_one():
    early, punctual = (last(one_cell([0, 1, end], temperature=[940, 950, 960])) for end in (1.95, 2))
    assert early[NOW, TEMPERATURE] == pytest.approx(punctual[NOW, TEMPERATURE])


def test_unsorted_readings_are_refused():
    with pytest.raises(ValueError, match="sorted"):
        last(one_cell([1, 0], temperature=950))


def test_the_sample_is_bounded_and_the_same_however_the_history_is_cut(monkeypatch):
    monkeypatch.setattr(examples, "SAMPLE_ROWS", 200)
    readings = plant(cells=8)
    labels = labels_of(readings, 60)
    whole = examples.gather([readings], labels, seed=1)
    monkeypatch.setattr(features, "_BLOCK_ROWS", 100)
    cut = examples.gather([readings[450:], readings[:0], readings[:450]], labels, seed=1)
    assert len(whole.sample.past) == 200
    np.testing.assert_allclose(cut.sample.past, whole.sample.past, rtol=1e-8)
    np.testing.assert_allclose(cut.past, whole.past, rtol=1e-8)
