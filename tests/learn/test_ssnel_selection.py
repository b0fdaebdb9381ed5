"""SSNEL's equations, against values worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from cellwatch.learn.committee import Committee, Rows
from cellwatch.learn.ssnel_selection import (
    Nearness,
    centre_correlation,
    dssa,
    feature_weights,
    label_agreement,
    outlier_factors,
    spda,
)
from cellwatch.learn.ssnel_teaching import Teaching, endorsed


def rows(X, y):
    return Rows(np.array(X, dtype=float).reshape(len(y), -1), np.array(y), np.ones(len(y)))


def test_delta1_is_the_cosine_of_one_hot_labels():
    # Dot product 3; both norms are √4.
    assert label_agreement(np.array([0, 1, 2, 2]), np.array([0, 1, 2, 0])) == 3 / 4


def test_delta2_correlates_the_centred_class_means():
    # L = (0, 0), (2, 0) and P = (1, 1), (7, 9) centre to ∓(1, 0) and ∓(3, 4): 6 / (√2 · √50).
    training = rows([[-1, 0], [1, 0], [2, 0]], [0, 0, 1])
    batch = rows([[1, 1], [6, 9], [8, 9]], [0, 1, 1])
    assert centre_correlation(batch, training) == pytest.approx(0.6)


def test_delta2_skips_a_class_that_the_batch_lacks():
    training = rows([[0, 0], [2, 0], [50, 70]], [0, 1, 2])
    assert centre_correlation(rows([[1, 1], [7, 9]], [0, 1]), training) == pytest.approx(0.6)
    assert centre_correlation(rows([[1, 1]], [0]), training) == 0


def test_delta_adds_eta_times_delta2():
    assert Nearness(0.9, 0.5).total(eta=0.6) == pytest.approx(1.2)


def test_dssa_measures_what_retraining_changes():
    # Among three neighbours, the pseudo-label at 1.5 is outvoted and those at 0.4 and 10.5 are not.
    training, batch = rows([0, 1, 2, 10, 11], [0, 0, 0, 1, 1]), rows([0.4, 1.5, 10.5], [0, 1, 1])
    nearness = dssa(KNeighborsClassifier(3), training, batch)
    assert (nearness.delta1, nearness.delta2) == pytest.approx((2 / 3, 1))


def test_the_learner_with_the_larger_delta_wins():
    # Five neighbours of five call every row 0: Δ = 1 + 0. One neighbour finds both classes: Δ = 1 + 0.6.
    pair = [("blunt", KNeighborsClassifier(5)), ("sharp", KNeighborsClassifier(1))]
    committee = Committee.fit(pair, rows([0, 1, 2, 10, 11], [0, 0, 0, 1, 1]), 2)
    teaching = Teaching(pair, pair, eta=0.6, spda_by_class=False, veto=False)
    assert teaching.winner(committee, np.array([[0.4], [10.4]])) == ("sharp", Nearness(1, pytest.approx(1)))


def test_the_outlier_factor_counts_distances_below_their_mean():
    # From 0: 0, 1, 2, 9, mean 3. From 9: 9, 8, 7, 0, mean 6. From 5: 5, 4, 3, 4, mean 4, which is not below 4.
    training = rows([0, 1, 2, 9, 100], [0, 0, 0, 0, 1])
    assert outlier_factors(rows([0, 9, 5], [0, 0, 0]), training, np.ones(1)).tolist() == [3, 1, 1]


def test_distances_weigh_squared_differences_by_importance():
    # r = (1, 0.25) gives 1, 2, 4, mean 2.33. Equal weights give 1, 4, 4, and r² would give 1, 1, 4.
    training, batch = rows([[1, 0], [0, 4], [4, 0]], [0, 0, 0]), rows([[0, 0]], [0])
    assert outlier_factors(batch, training, np.array([1, 0.25])) == [2]
    assert outlier_factors(batch, training, np.array([1, 1])) == [1]
    # r = (1, 0.25) gives 1, 3, 4, mean 2.67; r² would give 1, 1.5, 4 and count two.
    assert outlier_factors(batch, rows([[1, 0], [0, 6], [4, 0]], [0, 0, 0]), np.array([1, 0.25])) == [1]


def test_spda_keeps_rows_at_or_below_the_mean_factor():
    # The factors are 3, 1 and 0: the batch's mean is 4/3, and the classes' means are 2 and 0.
    training, batch = rows([0, 1, 2, 9, 100], [0, 0, 0, 0, 1]), rows([0, 9, 99], [0, 0, 1])
    assert spda(batch, training, np.ones(1), by_class=False).tolist() == [False, True, True]
    assert spda(batch[np.array([0, 2])], training, np.ones(1), by_class=False).tolist() == [False, True]
    assert spda(batch[np.array([0, 2])], training, np.ones(1), by_class=True).tolist() == [True, True]


def test_feature_weights_are_the_mean_importances_or_else_equal():
    members = [SimpleNamespace(feature_importances_=np.array(shares)) for shares in ([1, 0], [0.5, 0.5])]
    assert feature_weights(members, 2).tolist() == [0.75, 0.25]
    assert feature_weights([object()], 2).tolist() == [0.5, 0.5]


def test_the_ensemble_vetoes_what_it_disputes_and_the_least_sure_quarter_of_each_class():
    first = np.array([0.99, 0.98, 0.97, 0.96, 0.45, 0.44, 0.43, 0.42])
    kept = endorsed(np.column_stack([first, 1 - first]), np.array([1, 0, 0, 0, 1, 1, 1, 1]))
    assert kept.tolist() == [False, True, True, False, False, True, True, True]
