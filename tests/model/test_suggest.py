import pandas as pd
import pytest

from cellwatch.model.suggest import suggest
from tests.model.plants import day, plant

NO_LABELS = pd.DataFrame(columns=["cell", "time", "label"])


@pytest.fixture(params=["with a model", "before any"])
def any_model(request, model):
    return model if request.param == "with a model" else None


@pytest.mark.parametrize("days", [1, 40])
def test_the_list_has_distinct_cells_of_both_kinds_from_the_first_day(any_model, days):
    listed = suggest(any_model, plant(days=days), NO_LABELS, count=10, seed=0)
    assert listed["cell"].nunique() == 10
    assert listed["kind"].value_counts().to_dict() == {"informative": 8, "random": 2}


def test_a_small_plant_gets_all_its_cells_and_an_empty_one_none(any_model):
    assert len(suggest(any_model, plant(cells=3), NO_LABELS, count=10, seed=0)) == 3
    assert suggest(any_model, plant()[:0], NO_LABELS, count=10, seed=0).empty


def test_informative_cells_are_those_that_the_model_is_least_sure_of(model):
    readings = plant(cells=100, days=30, seed=2)
    listed = suggest(model, readings, NO_LABELS, count=10, seed=0).query("kind == 'informative'")
    sureness = model.score(readings, readings["time"] == day(29)).set_index("cell").filter(like="p_").max(axis=1)
    assert sureness[listed["cell"]].mean() < sureness.mean() - 0.1


def test_a_cell_that_was_just_labelled_is_not_asked_for_again(model, readings):
    first = suggest(model, readings, NO_LABELS, count=10, seed=0).query("kind == 'informative'")
    second = suggest(model, readings, first.assign(time=day(88), label="F"), count=10, seed=0)
    assert set(first["cell"]).isdisjoint(second["cell"])


def test_silent_and_stopped_cells_are_not_listed(model):
    readings = plant(cells=4).query("cell != '0101' or time < @day(80)")
    readings = readings.assign(ordinary=(readings["cell"] != "0102") | (readings["time"] < day(80)))
    assert set(suggest(model, readings, NO_LABELS, count=10, seed=0)["cell"]) == {"0103", "0104"}
