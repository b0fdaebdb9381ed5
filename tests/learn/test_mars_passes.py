"""Each step of MARS against hand arithmetic, or against the slow and obvious way of doing it."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from cellwatch.learn.mars_basis import Hinge, KnotGrid, basis_matrix, quantile_knots
from cellwatch.learn.mars_logistic import fit_logistic, log_probabilities
from cellwatch.learn.mars_passes import ForwardPass, backward_pass, gcv

rng = np.random.default_rng(0)
X = rng.uniform(size=(400, 3))
Y = np.c_[np.abs(X[:, 0] - 0.5) * X[:, 1], np.abs(X[:, 2] - 0.4)] + rng.normal(0, 0.02, size=(400, 2))
WEIGHTS = rng.uniform(1, 3, size=400)


def squared_error(basis):
    root = np.sqrt(WEIGHTS)[:, None]
    return ((root * (Y - basis @ np.linalg.lstsq(root * basis, root * Y)[0])) ** 2).sum()


def test_a_term_is_a_product_of_hinges():
    terms = [(), (Hinge(0, 1, +1),), (Hinge(0, 1, +1), Hinge(1, 5, -1))]
    assert basis_matrix(terms, np.array([[3.0, 2.0], [0.0, 2.0]])).tolist() == [[1, 2, 6], [1, 0, 0]]


def test_the_grid_sums_hinges_without_building_them():
    # Knots 0, 2 and 4, in units of the range 4: the rows' hinges are (0, ¼, ¾, 1), (0, 0, ¼, ½) and zeros.
    grid = KnotGrid(np.array([[0.0], [1], [3], [4]]), np.array([[0.0, 2, 4]]))
    assert grid.dot(np.array([[1.0, 4, 8, 2]])).tolist() == [[[9, 3, 0]]]


def test_gcv_charges_for_terms_and_knots():
    # 5 terms have 2 knots, so the cost is 5 + 3·2 = 11, and (8/22) / (1 - 11/22)² = 16/11. 11 terms cost 26 > 22.
    assert gcv(np.array([8.0, 1.0]), np.array([5, 11]), n_rows=22, penalty=3) == pytest.approx([16 / 11, np.inf])


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_a_forward_step_takes_the_pair_that_refitting_every_pair_finds_best(steps):
    knots = quantile_knots(X, WEIGHTS, 3)
    before, after = (ForwardPass(X, Y, WEIGHTS, knots, 2).grow(1 + 2 * n, 0) for n in (steps, steps + 1))
    pairs = [
        [(*parent, Hinge(feature, knot, sign)) for sign in (1, -1)]
        for parent in before
        for feature in range(3)
        for knot in knots[feature, 1:-1]
        if len(parent) < 2 and feature not in [hinge.feature for hinge in parent]
    ]
    best = min(squared_error(basis_matrix(before + pair, X)) for pair in pairs)
    assert squared_error(basis_matrix(after, X)) == pytest.approx(best)


def test_a_backward_step_drops_the_column_that_refitting_finds_least_useful():
    basis = np.c_[np.ones(400), X, X**2]
    ranking, errors = backward_pass(basis, Y, WEIGHTS)
    assert errors[-1] == pytest.approx(squared_error(basis))
    for size in range(2, 8):
        kept = ranking[:size]
        without = [squared_error(basis[:, [c for c in kept if c != column]]) for column in kept[1:]]
        assert errors[size - 2] == pytest.approx(min(without)) == without[-1]


def test_the_logistic_model_agrees_with_scikit_learns():
    y, basis = (3 * X[:, 0] + X[:, 1]).astype(int), np.c_[np.ones(400), X]
    coefficients = fit_logistic(basis, np.eye(4)[y], WEIGHTS, alpha=2)
    expected = LogisticRegression(C=0.5, tol=1e-9, max_iter=1000).fit(X, y, WEIGHTS).predict_proba(X)
    assert np.exp(log_probabilities(coefficients @ basis.T).T) == pytest.approx(expected, abs=1e-4)
