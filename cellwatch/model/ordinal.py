"""A learner that knows what H, F and L are: three bands of one hidden quantity, seen through fallible labels."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from cellwatch.model.bands import bands, label_slopes, likelihoods

_CUT_VARIANCE = 25.0
_ROUNDS = 10
_STEPS = 2
_PRIOR_LABELS = 8  # an operator's record starts as this many labels at the expected rate


class OrdinalClassifier(ClassifierMixin, BaseEstimator):
    """Proportional-odds regression on standardised columns, for the classes 0 < 1 < 2.

    Each operator is taken to be wrong in a share of cases, which is estimated, so a stray label cannot drag the fit.
    Each column's prior variance is learnt too (relevance determination): where one indicator is enough,
    the others fade out. `predict_proba` is about the true class, not the label.
    """

    def __init__(self, signal: float = 10.0, firmness: float = 1.5, wrong: float = 0.2) -> None:
        self.signal = signal  # prior variance of the hidden quantity
        self.firmness = firmness  # how strongly each column's variance is held to its prior
        self.wrong = wrong  # the share of wrong labels to expect before seeing any

    def fit(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None, operators: np.ndarray | None = None
    ) -> Self:
        """`operators` are codes from 0. Afterwards `wrong_` holds the error rate of each row's operator."""
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        operators = np.zeros(len(y), int) if operators is None else operators
        self.classes_ = np.arange(3)
        self.coef_, self.wrong_ = np.r_[np.zeros(X.shape[1]), -1.0, 1.0], np.full(len(y), self.wrong)
        variances = np.full(X.shape[1], self.signal / X.shape[1])
        for _ in range(_ROUNDS):
            self._climb(X, y, weight, 1 / np.r_[variances, _CUT_VARIANCE, _CUT_VARIANCE])
            variances = self._relevance(variances)
            self.wrong_ = self._error_rates(X, y, operators)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return bands(X, self.coef_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)

    def _climb(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, precision: np.ndarray) -> None:
        """Fisher scoring, with shorter steps where a long one would overshoot."""
        rows, given = np.arange(len(y)), likelihoods(y, self.wrong_)

        def log_posterior(coef: np.ndarray) -> float:
            return weight @ np.log(np.einsum("ns,ns->n", bands(X, coef), given)) - precision @ coef**2 / 2

        for _ in range(_STEPS):
            slopes, chances = label_slopes(X, self.coef_, self.wrong_)
            gradient = (weight / chances[rows, y]) @ slopes[rows, y] - precision * self.coef_
            scaled = (slopes * np.sqrt(weight[:, None] / chances)[:, :, None]).reshape(-1, len(precision))
            self.covariance_ = np.linalg.inv(scaled.T @ scaled + np.diag(precision))
            step, before = self.covariance_ @ gradient, log_posterior(self.coef_)
            tried = (self.coef_ + length * step for length in (0.8, 0.3, 0.1))
            better = (coef for coef in tried if coef[-2] < coef[-1] and log_posterior(coef) > before)
            self.coef_ = next(better, self.coef_)

    def _relevance(self, variances: np.ndarray) -> np.ndarray:
        """MacKay's update, held back by a prior."""
        determined = 1 - np.diag(self.covariance_)[:-2] / variances
        floor = 0.1 * self.signal / len(variances)
        return (self.coef_[:-2] ** 2 + self.firmness * floor) / (determined + self.firmness)

    def _error_rates(self, X: np.ndarray, y: np.ndarray, operators: np.ndarray) -> np.ndarray:
        joint = self.predict_proba(X) * likelihoods(y, self.wrong_)
        wrong = np.bincount(operators, 1 - joint[np.arange(len(y)), y] / joint.sum(axis=1))
        rates = (wrong + _PRIOR_LABELS * self.wrong) / (np.bincount(operators) + _PRIOR_LABELS)
        return rates.clip(0.005, 0.6)[operators]
