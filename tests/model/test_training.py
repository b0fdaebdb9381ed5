import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from sklearn.metrics import confusion_matrix, f1_score

from cellwatch.jobs.training_words import outcome, too_few_labels
from cellwatch.model import distilling
from cellwatch.model.figures import macro_f1
from cellwatch.model.needs import TooFewLabels, labels_needed
from cellwatch.model.ordinal import OrdinalClassifier
from cellwatch.model.training import train
from tests.model.plants import accuracy, labels_of, plant, swapped


def test_a_model_learnt_from_few_labels_tells_the_states_of_other_cells(trained):
    assert accuracy(trained.model, plant(seed=1)) > 0.8
    assert trained.accepted
    assert not trained.on_trial
    assert trained.figures["reliance"]["temperature"] > 0.7
    assert {"mars", "adaboost"} <= trained.settings["learners"].keys()


def test_labels_that_follow_the_days_own_value_are_learnt_unsmoothed(readings):
    temperature = np.random.default_rng(0).normal(958, 5, len(readings))
    jumpy = readings.assign(
        temperature=temperature, truth=np.select([temperature > 961, temperature < 955], ["H", "L"], "F")
    )
    assert accuracy(train([jumpy], labels_of(jumpy, 150)).model, jumpy) > 0.9


def test_right_labels_are_left_alone(trained):
    assert (trained.verdicts["verdict"] == "kept").mean() > 0.97


def test_flexcon_can_take_ssnels_place(readings, labels):
    trained = train([readings[:900]], labels, method="flexcon-ce")
    assert trained.settings["method"] == "flexcon-ce"
    assert accuracy(trained.model, plant(seed=1)) > 0.7


@pytest.fixture(scope="module")
def with_a_poor_operator(readings, labels):
    """Twenty labels with H and L swapped, of which an engineer has confirmed the first."""
    wrong = swapped(labels_of(readings.query("truth != 'F'"), 20, seed=5, first_id=1000, operator="poor"))
    given = pd.concat([labels, wrong.assign(confirmed=wrong["id"] == 1000)], ignore_index=True)
    given = given.assign(random_pick=given["id"] < 30, superheat=given.merge(readings)["temperature"] - 940)
    return train([readings], given)


def test_wrong_labels_are_removed_and_the_right_state_is_proposed(with_a_poor_operator):
    wrong = with_a_poor_operator.verdicts.query("label_id > 1000")
    assert (wrong["verdict"] == "removed").mean() > 0.85
    assert wrong["p_right"].median() < 0.1
    assert accuracy(with_a_poor_operator.model, plant(seed=1)) > 0.8


def test_a_confirmed_label_overrides_cleaning(with_a_poor_operator):
    [confirmed] = with_a_poor_operator.verdicts.query("label_id == 1000").itertuples()
    assert (confirmed.verdict, confirmed.reason) == ("kept", "trusted")


def test_figures_count_the_removed_labels_too_and_show_who_disagrees(with_a_poor_operator):
    figures = json.loads(json.dumps(with_a_poor_operator.figures, allow_nan=False))
    assert np.sum(figures["confusion"]) == figures["labels"] == 170
    assert figures["macro_f1_interval"][0] < figures["macro_f1"] < figures["macro_f1_interval"][1] < 0.92
    assert figures["operators"]["poor"]["labels"] == 19
    assert figures["operators"]["poor"]["agreement"] < 0.2 < 0.7 < figures["operators"]["op1"]["agreement"]
    assert figures["random_picks"]["labels"] == 30
    assert figures["superheat"]["median"]["H"] > figures["superheat"]["median"]["L"]
    assert figures["superheat"]["correlation"] > 0.8


def test_a_model_of_meaningless_labels_is_on_trial(readings, labels):
    trained = train([readings], labels.assign(label=np.random.default_rng(0).permutation(labels["label"])))
    assert trained.on_trial
    assert "on trial" in outcome(trained, 1, serves=True)


def test_the_least_of_plants_trains_and_the_same_seed_gives_the_same_model():
    readings = plant(cells=1, days=15).assign(temperature=950.0, metal_level=np.nan, truth=list("HFL") * 5)
    first, second = (train([readings], labels_of(readings, 15), seed=3) for _ in range(2))
    json.dumps([first.figures, first.settings], allow_nan=False)
    np.testing.assert_array_equal(first.model.network.direct, second.model.network.direct)
    assert first.on_trial


def test_too_few_labels_are_counted_by_state(readings, labels):
    assert labels_needed({"H": 5, "F": 9, "L": 5}) == {}
    with pytest.raises(TooFewLabels, match="'H': 3, 'L': 5") as lack:
        train([readings], labels[:9].assign(label=list("HHFFFFFFF")))
    assert "3 more H, 5 more L" in too_few_labels(lack.value.needed)


@pytest.mark.parametrize(
    "change", [{"ordinary": False}, {"cell": lambda rows: "x" + rows["cell"]}, {"temperature": np.nan}]
)
def test_labels_without_an_ordinary_reading_do_not_count(readings, labels, change):
    with pytest.raises(TooFewLabels):
        train([readings.assign(metal_level=np.nan, needle_vibration=np.nan, **change)], labels)


def test_an_unknown_method_is_refused(readings, labels):
    with pytest.raises(ValueError, match="ssnel, flexcon-ce"):
        train([readings], labels, method="forest")


def test_the_ordinal_learner_finds_the_one_column_that_matters_and_the_operator_who_errs():
    random = np.random.default_rng(0)
    X, operators = random.normal(size=(400, 20)), np.arange(400) % 2
    y = np.where(operators & (random.random(400) < 0.6), random.integers(3, size=400), np.digitize(X[:, 4], [-1, 1]))
    fitted = OrdinalClassifier().fit(X, y, operators=operators)
    assert fitted.coef_[4] > 10 * np.abs(np.delete(fitted.coef_[:-2], 4)).max()
    assert fitted.wrong_[0] < 0.06 < 0.25 < fitted.wrong_[1]


def test_the_networks_gradient_is_that_of_its_loss():
    random = np.random.default_rng(0)
    given = [(2, 4), (4,), (4, 3), (2, 3), (3,)], random.normal(size=(9, 2)), random.dirichlet(np.ones(3), 9)
    loss, gradient = (lambda weights, part=part: distilling._loss(weights, *given)[part] for part in (0, 1))
    assert check_grad(loss, gradient, random.normal(size=33)) < 1e-5


def test_macro_f1_is_scikit_learns():
    given, predicted = np.random.default_rng(0).integers(3, size=(2, 50))
    assert macro_f1(confusion_matrix(given, predicted)) == pytest.approx(f1_score(given, predicted, average="macro"))
