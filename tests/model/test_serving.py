import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellwatch.model.deciding import allowances, leaned
from cellwatch.model.features import HISTORY
from cellwatch.model.serving import FORMAT, Model, UnreadableModel
from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.plant.states import PROBABILITY_COLUMNS, STATES
from tests.model.plants import day, everything, plant

STORED = Path(__file__).with_name("stored")


def steady_cell(last_days=4, **values):
    """Sixty unremarkable days, of which the last have these values."""
    readings = plant(cells=1, days=60).assign(temperature=950.0, metal_level=240.0, needle_vibration=15.0)
    readings.loc[60 - last_days :, list(values)] = list(values.values())
    return readings


def newest_state(model, readings):
    return model.score(readings, readings["time"] == readings["time"].max()).iloc[0]


def test_the_state_always_has_the_highest_probability(model, readings):
    scored = model.score(readings, everything(readings))
    assert np.allclose(scored[PROBABILITY_COLUMNS].sum(axis=1), 1)
    assert ("p_" + scored["state"] == scored[PROBABILITY_COLUMNS].idxmax(axis=1)).all()
    assert set(scored["state"]) == set(STATES)


def test_a_state_is_the_same_from_the_history_span_and_from_the_whole_past(model):
    readings = plant(cells=5, days=300, seed=1)
    span = readings[readings["time"] >= day(299) - HISTORY]
    pd.testing.assert_frame_equal(*(model.score(rows, rows["time"] == day(299)) for rows in (readings, span)))


def test_wanting_nothing_gives_an_empty_frame(model, readings):
    for rows in (readings, readings[:0]):
        scored = model.score(rows, ~everything(rows))
        assert scored.empty
        assert list(scored) == ["cell", "time", "state", *PROBABILITY_COLUMNS, "doubt"]
    assert model.reasons(readings[:0]) == {}


def test_a_reading_with_nothing_usable_gets_no_state(model):
    blank = steady_cell(1, **dict.fromkeys(INDICATOR_NAMES, np.nan))
    unknown = blank.assign(**dict.fromkeys(INDICATOR_NAMES, np.nan)).assign(swing=5.0)
    assert len(model.score(blank, everything(blank))) == 59
    assert model.score(unknown, everything(unknown)).empty


@pytest.mark.parametrize(
    ("cell", "doubt"),
    [
        (steady_cell(), ""),
        (steady_cell(temperature=958), ""),
        (steady_cell(5, temperature=np.nan), "sparse"),
        (steady_cell(5, metal_level=np.nan), ""),
        (steady_cell()[:1], "sparse"),
        (steady_cell(metal_level=400), "unfamiliar"),
    ],
)
def test_doubt_names_its_cause(model, cell, doubt):
    assert newest_state(model, cell)["doubt"] == doubt


def test_unsure_states_are_wrong_more_often(model, readings):
    scored = model.score(readings, everything(readings)).merge(readings)
    right = (scored["state"] == scored["truth"]).groupby(scored["doubt"]).mean()
    assert right["unsure"] < right[""] - 0.2


@pytest.mark.parametrize(("temperature", "state"), [(958, "H"), (950, "F"), (942, "L")])
def test_the_first_reason_is_the_indicator_that_drives_the_state(model, temperature, state):
    readings = steady_cell(8, temperature=temperature)
    [reasons] = model.reasons(readings).values()
    assert newest_state(model, readings)["state"] == state
    assert reasons[0]["indicator"] == "temperature"
    assert reasons[0]["value"] == pytest.approx(temperature, abs=0.5)
    assert reasons[0]["usual"] == pytest.approx(950, abs=1.5)


def test_a_cell_that_always_runs_hot_is_compared_with_the_plant(model):
    [reasons] = model.reasons(steady_cell(60, temperature=958)).values()
    assert (reasons[0]["against"], reasons[0]["usual"]) == ("plant", pytest.approx(950, abs=1))


def test_a_model_scores_alike_after_storage(model, readings):
    restored = Model.from_bytes(model.to_bytes())
    assert restored.lineage == model.lineage
    pd.testing.assert_frame_equal(*(each.score(readings, everything(readings)) for each in (model, restored)))


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_model_of_every_format_still_gives_the_states_that_it_gave(number):
    model = Model.from_bytes((STORED / f"format-{number}.npz").read_bytes())
    gave = pd.read_csv(STORED / f"format-{number}.csv", dtype={"cell": str}, parse_dates=["time"])
    scored = model.score(gave, everything(gave))
    np.testing.assert_allclose(scored[PROBABILITY_COLUMNS], gave[PROBABILITY_COLUMNS], atol=1e-4)


def test_a_damaged_model_or_one_from_the_future_is_refused_by_name(model):
    np.savez(future := io.BytesIO(), format=FORMAT + 1)
    stored = model.to_bytes()
    with pytest.raises(UnreadableModel, match="newer"):
        Model.from_bytes(future.getvalue())
    for damaged in (b"", b"not a model", stored[:500], stored[:2000] + bytes(100) + stored[2100:]):
        with pytest.raises(UnreadableModel, match="damaged"):
            Model.from_bytes(damaged)


def test_scoring_does_not_need_scikit_learn():
    code = "import sys, cellwatch.model.serving, cellwatch.model.suggest; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_close_call_goes_to_the_rare_state_and_a_clear_one_is_left_alone():
    allowance = allowances(np.array([[0.15, 0.8, 0.05]]))
    close, clear = leaned(np.array([[0.02, 0.58, 0.4], [0.01, 0.96, 0.03]]), allowance)
    assert close.argmax() == STATES.index("L")
    assert clear == pytest.approx([0.01, 0.96, 0.03], abs=0.001)


@given(st.floats(0.001, 0.5))
def test_more_evidence_for_a_state_never_lowers_its_probability(share):
    evidence = np.linspace(0.001, 0.999, 500)
    given = leaned(np.c_[0 * evidence, 1 - evidence, evidence], allowances(np.array([[0, 1 - share, share]])))
    assert (np.diff(given[:, 2]) > 0).all()
