"""What SSNEL and CLCF share: folds, members, and the pooling of their scores."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_moons
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from cellwatch.learn.committee import Rows, assign_folds, class_scores, fit_learner, surveyed
from cellwatch.learn.kernel import StretchedKernel
from cellwatch.learn.pooling import Pool, fit_softmax, label_likelihoods
from cellwatch.learn.surveys import GraphMap, MixtureMap, RankMap


def test_folds_share_out_a_class_with_fewer_rows_than_folds():
    y = np.r_[np.zeros(47, int), np.ones(3, int)]
    folds = assign_folds(y, None, 5, np.random.RandomState(0))
    assert np.bincount(folds).tolist() == [10] * 5
    assert len(set(folds[y == 1])) == 3


def test_a_group_stays_in_one_fold():
    groups = np.repeat(list("abcdefg"), 4)
    folds = assign_folds(np.arange(28) % 3, groups, 5, np.random.RandomState(0))
    assert len(set(zip(groups, folds, strict=True))) == 7
    assert len(set(folds)) == 5


def test_adaboost_that_is_no_better_than_chance_gives_the_class_shares():
    xor = Rows(np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), np.array([0, 1, 1, 0]), np.ones(4))
    assert fit_learner(AdaBoostClassifier(), xor).predict_proba(xor.X[:1]).tolist() == [[0.5, 0.5]]


def test_weights_reach_the_last_step_of_a_pipeline():
    rows = Rows(np.array([[0], [0], [1], [1.0]]), np.array([0, 1, 0, 1]), np.array([3, 1, 3, 1.0]))
    member = fit_learner(make_pipeline(StandardScaler(), LogisticRegression()), rows)
    assert member.predict_proba([[0]])[0] == pytest.approx([0.75, 0.25], abs=0.01)


def test_a_class_that_a_member_never_saw_scores_as_its_worst():
    member = LogisticRegression().fit([[0], [1]], [0, 2])
    first, unseen, last = class_scores(member, np.array([[5.0]]), 3)[0]
    assert first == unseen < last


def test_a_label_is_as_likely_as_its_annotator_is_to_give_it():
    mistakes = np.array([[0, 0.8, 0.2], [0.5, 0, 0.5], [0.2, 0.8, 0]])
    assert label_likelihoods(np.array([0]), np.array([0.1]), mistakes)[0] == pytest.approx([0.9, 0.05, 0.02])


def drawn_from_softmax(n_rows):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2, n_rows, 3))
    proba = softmax(2 * scores[0] + [0.5, 0, -0.5], axis=1)
    return scores, proba, rng.multinomial(1, proba).argmax(axis=1)


def test_the_softmax_that_made_the_labels_is_found_again():
    scores, _, y = drawn_from_softmax(5000)
    weights, offsets, _ = fit_softmax(scores[:1], np.eye(3)[y], np.ones(5000))
    assert np.r_[weights, offsets] == pytest.approx([2, 0.5, 0, -0.5], abs=0.1)


def test_the_pool_ignores_a_useless_member_and_is_calibrated():
    scores, truth, y = drawn_from_softmax(3000)
    pool = Pool.fit(scores, y, np.ones(3000))
    assert pool.weights[1] < 0.05 * pool.weights[0]
    assert np.abs(pool(scores) - truth).mean() < 0.02


def test_the_kernel_finds_the_two_features_that_matter_among_twelve():
    X = np.random.default_rng(0).normal(size=(700, 12))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    plain, stretched = (StretchedKernel(steps).fit(X[:200], y[:200]).score(X[200:], y[200:]) for steps in (0, 2))
    assert stretched > max(0.85, plain + 0.1)


@pytest.mark.parametrize("survey", [GraphMap(), MixtureMap(), RankMap()])
def test_a_survey_places_a_row_alike_whatever_the_labels(survey):
    X, y = make_moons(60, random_state=0)
    pipeline = Pipeline([("survey", survey), ("last", LogisticRegression())])
    [(_, learner)] = surveyed([("one", pipeline)], X, np.random.RandomState(0))
    few, other = (fit_learner(learner, Rows(X[part], y[part], np.ones(10))) for part in (slice(10), slice(10, 20)))
    np.testing.assert_array_equal(few[0].transform(X), other[0].transform(X))


def test_the_graph_carries_a_few_labels_along_two_moons():
    X, y = make_moons(300, noise=0.04, random_state=0)
    on_map, plain = (LogisticRegression().fit(x[:16], y[:16]).score(x, y) for x in (GraphMap().fit_transform(X), X))
    assert on_map > max(0.9, plain + 0.05)
