import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_moons
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from cellwatch.learn import SSNEL, MARSClassifier

QUICK = [("mars", MARSClassifier(max_degree=1, max_terms=5)), ("naive_bayes", GaussianNB(var_smoothing=0.1))]
LINEAR = [("logistic", LogisticRegression()), ("naive_bayes", GaussianNB())]


def overlapping(n_rows, n_labelled, seed=0, share=0.4):
    """Two unit Gaussians 1.5 apart."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(n_rows) < share).astype(int)
    X = rng.normal(size=(n_rows, 2)) + np.outer(truth, [1.5, 0])
    return X, np.where(np.arange(n_rows) < n_labelled, truth, -1), truth


@pytest.mark.parametrize("model", [SSNEL(QUICK, cv=2), SSNEL.as_published(learners=QUICK, cv=2)])
def test_scikit_learns_checks_pass(model):
    check_estimator(model, expected_failed_checks={"check_classifiers_classes": "-1 is the marker"}, on_skip=None)


def test_the_defaults_learn_curved_classes_from_a_frame_with_strings_and_gaps_and_repeat_exactly():
    X, codes = make_moons(300, noise=0.1, random_state=0)
    frame, truth = pd.DataFrame(X, columns=["a", "b"]).assign(empty=np.nan), np.array(["H", "L"], dtype=object)[codes]
    frame.loc[::40, "a"] = np.nan
    y = np.where(np.arange(300) < 40, truth, -1)
    model = SSNEL(cv=3, random_state=0).fit(frame, y)
    assert model.score(frame[40:], truth[40:]) > 0.93
    assert {"mars", "adaboost"} < set(model.weights_)
    np.testing.assert_array_equal(model.predict_proba(frame), clone(model).fit(frame, y).predict_proba(frame))
    assert model.predict_proba(frame[:1].assign(a=1e300)).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0], [1], [0.5]], [0, 1, -1]),
        (np.ones((12, 2)), [0, 1, -1] * 4),
        (np.arange(16).reshape(-1, 1) % 2, [0, 1] * 6 + [2, -1, -1, -1]),
    ],
    ids=["one row per class", "constant columns", "a 0/1 column and a class of one"],
)
def test_the_defaults_give_probabilities_on_degenerate_data(X, y):
    proba = SSNEL(cv=2, random_state=0).fit(X, y).predict_proba(X)
    assert proba.shape[1] == max(y) + 1
    np.testing.assert_allclose(proba.sum(axis=1), 1)


def test_as_published_takes_batches_of_110_until_no_whole_one_is_left():
    X, y, truth = overlapping(60 + 250, 60)
    model = SSNEL.as_published(random_state=0).fit(X, y)
    assert [each.rows_offered for each in model.rounds_] == [110, 110]
    assert model.stop_reason_ == "no_unlabelled_rows"
    assert model.weights_ == {"mars": 0.5, "adaboost": 0.5}
    assert [each.rows_kept for each in model.rounds_] == [(model.labelled_in_round_ == n).sum() for n in (1, 2)]
    assert len(model.committees_[0].rows) == (model.labelled_in_round_ >= 0).sum()
    assert model.score(X, truth) > 0.65


def test_work_is_bounded_however_many_rows_are_unlabelled():
    X, y, _ = overlapping(50_000, 60)
    model = SSNEL(QUICK, batch_size=50, max_rounds=2, check_rounds=False, random_state=0).fit(X, y)
    assert (len(model.rounds_), model.stop_reason_) == (2, "max_rounds")
    assert 0 < (model.labelled_in_round_ > 0).sum() <= 100


def test_a_round_that_makes_things_worse_leaves_no_trace():
    X, y, _ = overlapping(600, 100)
    learners = [("mars", DummyClassifier(strategy="uniform", random_state=0)), ("svm", KNeighborsClassifier(15))]
    taught = SSNEL(learners, veto=False, random_state=0).fit(X, y)
    untaught = SSNEL(learners, max_rounds=0, random_state=0).fit(X, y)
    assert (taught.stop_reason_, taught.rounds_[0].accepted) == ("no_gain", False)
    assert taught.labelled_in_round_.max() == 0
    np.testing.assert_array_equal(taught.oof_proba_, untaught.oof_proba_)
    np.testing.assert_array_equal(taught.predict_proba(X), untaught.predict_proba(X))


def test_a_round_that_helps_is_kept():
    X, truth = make_blobs(600, n_features=10, centers=[[0] * 10, [1] * 10], random_state=0)
    y = np.where(np.arange(600) < 40, truth, -1)
    learners = [("mars", KNeighborsClassifier(1)), ("adaboost", KNeighborsClassifier(3))]
    taught, untaught = (SSNEL(learners, max_rounds=n, random_state=0).fit(X, y) for n in (1, 0))
    assert taught.rounds_[0].accepted
    assert taught.rounds_[0].loss < np.mean(np.sum((untaught.oof_proba_ - np.eye(2)[y[:40]]) ** 2, axis=1))


def test_held_out_labels_do_not_leak_through_pseudo_labels():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.integers(2, size=200)
    copies_unlabelled = np.vstack([X, X]), np.r_[y, np.full(200, -1)]
    model = SSNEL([("mars", KNeighborsClassifier(1))], random_state=0).fit(*copies_unlabelled)
    assert model.rounds_[0].loss > 0.45  # Guessing scores 0.5.


def test_rows_of_one_group_do_not_judge_each_other():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 3)
    X, y = rng.normal(size=(60, 3))[groups], rng.integers(2, size=60)[groups]
    model = SSNEL([("nearest", KNeighborsClassifier(1))], random_state=0)
    assert np.mean(model.fit(X, y).oof_proba_.argmax(axis=1) == y) > 0.9
    assert np.mean(model.fit(X, y, groups=groups).oof_proba_.argmax(axis=1) == y) < 0.7


def test_overlapping_classes_do_not_collapse_and_probabilities_are_calibrated():
    X, y, _ = overlapping(2000, 400)
    model = SSNEL(QUICK, batch_size=400, max_rounds=4, random_state=0).fit(X, y)
    exact = 1 / (1 + 1.5 * np.exp(1.125 - 1.5 * X[:, 0]))
    assert 0.3 < model.predict(X).mean() < 0.45
    assert np.abs(model.predict_proba(X)[:, 1] - exact).mean() < 0.05


def test_twenty_faultless_labels_do_not_make_certainty():
    X, y = make_blobs(20, centers=[[0, 0], [50, 0]], random_state=0)
    assert 0.9 < SSNEL(LINEAR, random_state=0).fit(X, y).predict_proba(X).max() <= 20.5 / 21


def test_balanced_predictions_find_more_of_a_rare_class():
    X, y, truth = overlapping(1000, 300, share=0.1)
    plain, balanced = (SSNEL(LINEAR, class_weight=way, random_state=0).fit(X, y) for way in (None, "balanced"))
    assert balanced.predict(X)[truth == 1].mean() > plain.predict(X)[truth == 1].mean() + 0.3


def test_labels_of_no_weight_teach_nothing():
    X, _, truth = overlapping(400, 400)
    lying = np.arange(400) >= 150
    model = SSNEL(LINEAR, random_state=0).fit(X, np.where(lying, 1 - truth, truth), label_weight=~lying)
    assert model.score(X, truth) > 0.72


def test_a_search_over_a_pipeline_scores_only_labelled_rows():
    X, y, _ = overlapping(300, 300)
    y[::2] = -1
    pipeline = make_pipeline(SimpleImputer(), SSNEL(LINEAR, cv=2, random_state=0))
    assert GridSearchCV(pipeline, {"ssnel__eta": [0.4, 0.6]}, cv=2, error_score="raise").fit(X, y).best_score_ > 0.65


@pytest.mark.parametrize(
    "setting", [{"batch_size": 0}, {"max_rounds": -1}, {"weighting": "x"}, {"class_weight": "x"}, {"learners": []}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        SSNEL(**setting).fit([[0], [1]], [0, 1])
