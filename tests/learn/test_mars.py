import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, softmax
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cellwatch.learn.mars import MARSClassifier

X = np.random.default_rng(0).uniform(-1, 1, size=(1200, 4))
XOR = X[:, 0] * X[:, 1] > 0
BAND = np.abs(X[:, 0]) < 0.5


def held_out_accuracy(X, y, **parameters):
    return MARSClassifier(**parameters).fit(X[:600], y[:600]).score(X[600:], y[600:])


@parametrize_with_checks([MARSClassifier()])
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_an_interaction_needs_the_second_degree():
    assert held_out_accuracy(X, XOR, max_degree=2) > 0.93
    assert held_out_accuracy(X, XOR, max_degree=1) < 0.6


def test_it_tells_three_classes_apart():
    assert cross_val_score(MARSClassifier(), *load_wine(return_X_y=True)).mean() > 0.9


@pytest.mark.parametrize(("max_degree", "max_terms"), [(1, 1), (1, 2), (2, 4), (3, 9)])
def test_it_keeps_within_its_limits(max_degree, max_terms):
    terms = MARSClassifier(max_degree, max_terms).fit(X, X.sum(axis=1) > 0).terms_
    assert min(2, max_terms) <= len(terms) <= max_terms
    assert all(len({hinge.feature for hinge in term}) == len(term) <= max_degree for term in terms)


def test_pruning_drops_terms_that_fit_noise():
    coin = np.random.default_rng(1).random(len(X)) < 0.5
    assert len(MARSClassifier().fit(X, coin).terms_) < len(MARSClassifier(penalty=0).fit(X, coin).terms_) / 2


def test_probabilities_are_close_to_the_true_ones():
    truth = expit(4 * np.abs(X[:, 0]) - 2 + X[:, 1])
    y = np.random.default_rng(1).random(len(X)) < truth
    assert np.abs(MARSClassifier().fit(X, y).predict_proba(X)[:, 1] - truth).mean() < 0.07


def test_importance_goes_to_the_features_that_matter():
    importances = MARSClassifier().fit(X, XOR).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[:2].min() > 0.4


def test_a_weight_counts_as_that_many_rows():
    counts = np.arange(300) % 4
    weighted = MARSClassifier().fit(X[:300], XOR[:300], sample_weight=counts)
    repeated = MARSClassifier().fit(X[:300].repeat(counts, axis=0), XOR[:300].repeat(counts))
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X), abs=1e-6)


def test_weights_that_sum_to_one_do_not_prune_everything():
    assert MARSClassifier().fit(X, XOR, sample_weight=np.full(1200, 1 / 1200)).score(X, XOR) > 0.93


def test_the_printed_formula_gives_the_models_probabilities():
    frame = pd.DataFrame(X, columns=["swing", "ratio", "level", "heat"])
    model = MARSClassifier().fit(frame, np.select([XOR, BAND], ["H", "F"], "L"))
    names = {"h": lambda u: np.maximum(u, 0), **frame}
    scores = [eval(f"({sum_})", names) for sum_ in re.split(r"score\[[FHL]\] = ", model.formula())[1:]]
    assert softmax(np.transpose(scores), axis=1) == pytest.approx(model.predict_proba(frame), abs=1e-3)


def test_units_do_not_matter():
    moved = X * [1e-6, 1e6, 1, 1] + [0, 0, 950, 0]
    expected = MARSClassifier().fit(X, XOR).predict_proba(X)
    assert MARSClassifier().fit(moved, XOR).predict_proba(moved) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "features",
    [
        pytest.param(X[:, :1], id="one column"),
        pytest.param(np.c_[np.floor(2 * X[:, 0]), X[:, 1:].round()], id="tied values"),
        pytest.param(np.c_[BAND, X[:, 1:]], id="a 0/1 column"),
        pytest.param(np.c_[X[:, 0], X[:, 0], X[:, 0] + 1e-9 * X[:, 1]], id="collinear columns"),
        pytest.param(np.c_[np.ones(len(X)), X], id="a constant column"),
        pytest.param(np.r_[[[1e12, -1e12, 0, 0]], X[1:]], id="a wild training row"),
    ],
)
def test_awkward_columns_are_learnt_from(features):
    assert held_out_accuracy(features, BAND) > 0.95


def test_a_far_row_gets_the_probabilities_of_the_edge():
    model = MARSClassifier().fit(X, XOR)
    far, edge = model.predict_proba([[1e300, -1e300, 0, 0], [X[:, 0].max(), X[:, 1].min(), 0, 0]])
    assert far == pytest.approx(edge)


def test_with_nothing_to_learn_it_gives_the_class_shares():
    model = MARSClassifier().fit(np.ones((10, 2)), [-1] * 7 + [1] * 3)
    assert model.predict_proba([[5, 5]])[0] == pytest.approx([0.7, 0.3], abs=1e-4)
    assert model.predict([[5, 5]]).tolist() == [-1]
    assert not model.feature_importances_.any()


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.data(), st.integers(1, 60), st.integers(1, 4))
def test_any_small_table_gives_probabilities(data, n_rows, n_features):
    values = st.floats(-1e9, 1e9, width=32) | st.sampled_from([0.0, 1.0, 2.0])
    X = data.draw(arrays(float, (n_rows, n_features), elements=values))
    y = data.draw(arrays(int, n_rows, elements=st.integers(0, 2)))
    assert MARSClassifier(max_degree=3).fit(X, y).predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_it_works_in_a_pipeline_under_a_search():
    search = GridSearchCV(make_pipeline(StandardScaler(), MARSClassifier()), {"marsclassifier__max_degree": [1, 2]})
    assert search.fit(X, XOR).best_params_ == {"marsclassifier__max_degree": 2}


@pytest.mark.parametrize("setting", [{"max_degree": 0}, {"max_terms": 0}, {"penalty": -1}, {"alpha": 0}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        MARSClassifier(**setting).fit(X, XOR)
