"""Kernel ridge that learns which directions matter, from the outer products of its own gradients."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import euclidean_distances

from cellwatch.learn.committee import Floats, Indices
from cellwatch.learn.features import soften

RIDGES = np.logspace(-3, 1.5, 10)


@dataclass(frozen=True)
class _Fit:
    stretch: Floats
    centres: Floats
    coefficients: Floats
    loss: float


class StretchedKernel(ClassifierMixin, BaseEstimator):
    """A Matérn kernel whose metric is refitted `steps` times. Leave-one-out error picks the ridge and the step.

    The cost is cubic, so it learns from at most `max_rows` rows, evenly spaced.
    """

    def __init__(self, steps: int = 2, max_rows: int = 700) -> None:
        self.steps = steps
        self.max_rows = max_rows

    def fit(self, X: Floats, y: Indices) -> Self:
        chosen = np.linspace(0, len(X) - 1, min(len(X), self.max_rows)).astype(int)
        self.classes_, codes = np.unique(y[chosen], return_inverse=True)
        X, one_hot = soften(X[chosen]), np.eye(len(self.classes_))[codes]
        self.shares_ = one_hot.mean(axis=0)
        fits = [_fit(X, one_hot - self.shares_, np.eye(X.shape[1]))]
        for _ in range(self.steps):
            fits.append(_fit(X, one_hot - self.shares_, _steepest_directions(fits[-1])))
        self.fit_ = min(fits, key=lambda fit: fit.loss)
        return self

    def decision_function(self, X: Floats) -> Floats:
        """One column per class, also for two classes."""
        return _matern(soften(X) @ self.fit_.stretch, self.fit_.centres) @ self.fit_.coefficients + self.shares_

    def predict(self, X: Floats) -> Indices:
        return self.classes_[self.decision_function(X).argmax(axis=1)]


def _matern(rows: Floats, centres: Floats) -> Floats:
    distances = euclidean_distances(rows, centres)
    return (1 + distances) * np.exp(-distances)


def _fit(X: Floats, targets: Floats, stretch: Floats) -> _Fit:
    stretch = stretch * np.sqrt(1.5 / ((X @ stretch).var(axis=0).sum() or 1))  # Mean squared distance 3.
    centres = X @ stretch
    values, vectors = np.linalg.eigh(_matern(centres, centres))
    fits = []
    for ridge in RIDGES:
        coefficients = vectors @ (vectors.T @ targets / (values + ridge)[:, None])
        left_out_errors = coefficients / (vectors**2 @ (1 / (values + ridge)))[:, None]
        fits.append(_Fit(stretch, centres, coefficients, float(np.mean(left_out_errors**2))))
    return min(fits, key=lambda fit: fit.loss)


def _steepest_directions(fit: _Fit) -> Floats:
    """The root of the gradients' mean outer product, pulled halfway to its diagonal as rows are few."""
    slopes = np.exp(-euclidean_distances(fit.centres))
    pulls = [slopes @ (c[:, None] * fit.centres) - (slopes @ c)[:, None] * fit.centres for c in fit.coefficients.T]
    gradients = np.vstack(pulls) @ fit.stretch.T
    products = gradients.T @ gradients
    values, vectors = np.linalg.eigh(products + np.diag(np.diag(products)))
    return vectors * np.sqrt(values.clip(0))
