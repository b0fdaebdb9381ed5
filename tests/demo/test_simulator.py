import pandas as pd
import pytest

from cellwatch.demo.simulator import simulate
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.layout import Layout

END = pd.Timestamp("2026-03-01", tz="UTC")


@pytest.fixture(scope="module")
def plant():
    return simulate(300, 180, end=END)


def test_a_seed_gives_one_plant():
    first, again, other = (simulate(5, 9, 3, END, seed).readings for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    assert (len(first), first["time"].max()) == (5 * 9 * 3, END)


def test_a_large_plant_is_sorted_and_every_cell_has_a_place():
    cells = simulate(1500, 1, end=END).readings["cell"]
    assert cells.is_unique
    assert cells.is_monotonic_increasing
    assert len({Layout().place(cell).section for cell in cells}) == 40


def test_every_value_is_possible(plant):
    for name, indicator in INDICATORS.items():
        assert plant.readings[name].dropna().between(*indicator.possible).all()


@pytest.mark.parametrize(
    ("name", "within", "between", "memory"),
    [
        ("temperature", 3.8, 1.5, 0.48),
        ("metal_level", 11, 19, 0.76),
        ("bath_level", 18, 7.5, 0.18),
        ("needle_vibration", 4.0, 2.0, 0.31),
    ],
)
def test_spreads_and_day_to_day_correlations_are_a_real_potlines(plant, name, within, between, memory):
    cells, values = plant.readings["cell"], plant.readings[name]
    offsets = values - values.groupby(cells).transform("mean")
    assert offsets.std() == pytest.approx(within, rel=0.1)
    assert values.groupby(cells).mean().std() == pytest.approx(between, rel=0.25)
    assert offsets.corr(offsets.groupby(cells).shift()) == pytest.approx(memory, abs=0.05)


def test_ratios_and_effects_are_as_rare_as_in_a_plant(plant):
    assert plant.readings["molecular_ratio"].notna().mean() == pytest.approx(2 / 7, abs=0.01)
    assert plant.readings["effect_count"].mean() == pytest.approx(0.1, abs=0.01)


def test_states_last_for_days_and_overlap(plant):
    states, noise = plant.truth["state"], plant.readings["needle_vibration"]
    assert (states.shift(-1)[states == "L"] == "L").mean() > 0.6
    assert noise[states == "F"].median() < noise[states == "L"].median() < noise[states == "F"].quantile(0.95)


def test_operators_err_at_different_rates(plant):
    labels = plant.labels(5000, before=END - pd.Timedelta(days=30))
    wrong = labels["label"] != labels["truth"]
    assert wrong.mean() == pytest.approx(0.18, abs=0.02)
    assert wrong.groupby(labels["operator"]).mean().is_monotonic_increasing
    assert labels["time"].max() < END - pd.Timedelta(days=30)
