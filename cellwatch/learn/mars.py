"""Multivariate adaptive regression splines (Friedman 1991) as a classifier."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cellwatch.learn.mars_basis import basis_matrix, quantile_knots
from cellwatch.learn.mars_logistic import fit_logistic, log_probabilities
from cellwatch.learn.mars_passes import ForwardPass, backward_pass, gcv


class MARSClassifier(ClassifierMixin, BaseEstimator):
    """A sum of products of hinges, h(u) = max(0, u), for each class.

    The terms are chosen by least squares on one 0/1 response per class and pruned by GCV. A logistic model on the
    terms that remain gives the probabilities. Nothing is drawn at random. Outside the range seen in training, a
    feature counts as the nearest end of that range.

    Parameters
    ----------
    max_degree : the most hinges in one term; 1 gives an additive model.
    max_terms : the most terms before pruning, the intercept included.
    penalty : GCV's cost of a knot; by default Friedman's 2 for an additive model and 3 otherwise.
    n_knots : how many quantiles of each feature are tried as knots.
    min_gain : the forward pass stops when a step would add less than this to R².
    alpha : the ridge penalty of the logistic model, on standardised terms.

    Attributes
    ----------
    terms_ : the terms kept, most useful first, after the intercept; each is a tuple of `Hinge`.
    coef_ : (classes, terms) coefficients of the scores whose softmax is the probabilities.
    gcv_ : the GCV of the terms kept.
    limits_ : (2, features), the range that each feature is clipped to.
    feature_importances_ : each feature's share of the squared error explained; all 0 if no term is kept.
    """

    def __init__(
        self,
        max_degree: int = 2,
        max_terms: int = 21,
        *,
        penalty: float | None = None,
        n_knots: int = 20,
        min_gain: float = 1e-3,
        alpha: float = 1.0,
    ) -> None:
        self.max_degree = max_degree
        self.max_terms = max_terms
        self.penalty = penalty
        self.n_knots = n_knots
        self.min_gain = min_gain
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 counts as two rows. Weights whose mean is below 1 are scaled up to a mean of 1."""
        self._check_parameters()
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        if labels.dtype.kind not in "iub":  # whole numbers always pass, and the check is slow
            check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        weights = checked_weights(sample_weight, len(rows))
        rows, codes, weights = rows[weights > 0], codes[weights > 0], weights[weights > 0]
        self._fit(rows, np.eye(len(self.classes_))[codes], weights / min(weights.mean(), 1))
        return self

    def _check_parameters(self) -> None:
        for name in ("max_degree", "max_terms", "n_knots"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        check_scalar(self._penalty(), "penalty", Real, min_val=0)
        check_scalar(self.min_gain, "min_gain", Real, min_val=0)
        check_scalar(self.alpha, "alpha", Real, min_val=0, include_boundaries="neither")

    def _penalty(self) -> float:
        return self.penalty if self.penalty is not None else 2 if self.max_degree == 1 else 3

    def _fit(self, X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> None:
        knots = quantile_knots(X, weights, self.n_knots)
        self.limits_ = knots[:, [0, -1]].T
        X = np.clip(X, *self.limits_)
        responses = Y[:, 1:] if Y.shape[1] == 2 else Y  # of two classes, each is the other's mirror
        terms = ForwardPass(X, responses, weights, knots, self.max_degree).grow(self.max_terms, self.min_gain)
        basis, centres, scales = _standardised(basis_matrix(terms, X), weights)

        ranking, rss = backward_pass(basis, responses, weights)
        scores = gcv(rss, np.arange(1, len(terms) + 1), weights.sum(), self._penalty())
        kept = ranking[: np.argmax(scores <= scores.min() + 1e-12) + 1]
        self.terms_, self.gcv_ = [terms[column] for column in kept], float(scores[len(kept) - 1])
        self.feature_importances_ = self._importances(-np.diff(rss[: len(kept)]))

        self.coef_ = fit_logistic(basis[:, kept], Y, weights, self.alpha) / scales[kept]
        self.coef_[:, 0] -= self.coef_ @ centres[kept]

    def _importances(self, gains: np.ndarray) -> np.ndarray:
        importances = np.zeros(self.n_features_in_)
        for term, gain in zip(self.terms_[1:], gains, strict=True):
            importances[[hinge.feature for hinge in term]] += gain / len(term)
        return importances / (importances.sum() or 1)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = np.clip(validate_data(self, X, dtype=np.float64, reset=False), *self.limits_)
        return log_probabilities(self.coef_ @ basis_matrix(self.terms_, rows).T).T

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def formula(self, feature_names: Sequence[str] | None = None) -> str:
        """Each class's score, one term per line. It holds for features within `limits_`."""
        check_is_fitted(self)
        if feature_names is None:
            feature_names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        products = [" * ".join(hinge.describe(feature_names) for hinge in term) for term in self.terms_[1:]]
        lines = []
        for label, (intercept, *slopes) in zip(self.classes_, self.coef_, strict=True):
            lines.append(f"score[{label}] = {intercept:.6g}")
            lines += [f"  {'-' if b < 0 else '+'} {abs(b):.6g} * {p}" for b, p in zip(slopes, products, strict=True)]
        return "\n".join(lines)


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must have no negative weight, and at least one weight above zero.")
    return weights


def _standardised(basis: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    centres = weights @ basis / weights.sum()
    centres[0] = 0  # the intercept stays a column of ones
    centred = basis - centres
    scales = np.sqrt(weights @ centred**2 / weights.sum())
    return centred / scales, centres, scales
