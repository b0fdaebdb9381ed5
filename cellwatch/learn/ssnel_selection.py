"""How SSNEL chooses pseudo-labels: DSSA picks a learner's labels for a batch, and SPDA picks rows among them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from cellwatch.learn.committee import Floats, Indices, Rows, fit_learner


class Nearness(NamedTuple):
    """DSSA's measures of one learner's pseudo-labels."""

    delta1: float
    delta2: float

    def total(self, eta: float) -> float:
        """Eq. 8."""
        return self.delta1 + eta * self.delta2


def dssa(learner: BaseEstimator, training: Rows, batch: Rows) -> Nearness:
    """Algorithm 2, for one learner and the batch as that learner labelled it."""
    relabelled = fit_learner(learner, training + batch).predict(batch.X)
    return Nearness(label_agreement(batch.y, relabelled), centre_correlation(batch, training))


def label_agreement(before: Indices, after: Indices) -> float:
    """Δ1, Eq. 2, as the cosine of one-hot labels, so that the numbering of classes does not matter."""
    return float(np.mean(before == after))


def centre_correlation(batch: Rows, training: Rows) -> float:
    """Δ2, Eqs. 3–7, over the classes that both hold. It is 0 when they share fewer than two."""
    shared = np.intersect1d(batch.y, training.y)
    pseudo, known = _centred_class_means(batch, shared), _centred_class_means(training, shared)
    norms = np.linalg.norm(pseudo) * np.linalg.norm(known)
    return float(np.sum(pseudo * known) / norms) if norms else 0.0


def _centred_class_means(rows: Rows, classes: Indices) -> Floats:
    means = np.array([rows.X[rows.y == label].mean(axis=0) for label in classes])
    return means - means.mean(axis=0)


def spda(batch: Rows, training: Rows, importances: Floats, by_class: bool) -> NDArray[np.bool_]:
    """Algorithm 3 and Eqs. 13–14: keep the rows whose outlier factor is at most the mean.

    A factor counts rows of one class, so the batch's mean keeps little but rare classes. `by_class` compares each
    row with the mean of its own class.
    """
    factors = outlier_factors(batch, training, importances)
    peers = np.unique(batch.y, return_inverse=True)[1] if by_class else np.zeros(len(batch), dtype=np.intp)
    return factors <= (np.bincount(peers, factors) / np.bincount(peers))[peers]


def outlier_factors(batch: Rows, training: Rows, importances: Floats) -> Floats:
    """Eqs. 9–12: how many training rows of a row's class lie nearer to it than they do on average."""
    factors, stretch = np.zeros(len(batch)), np.sqrt(importances)
    for label in np.intersect1d(batch.y, training.y):
        distances = cdist(batch.X[batch.y == label] * stretch, training.X[training.y == label] * stretch)
        factors[batch.y == label] = (distances < distances.mean(axis=1, keepdims=True)).sum(axis=1)
    return factors


def feature_weights(members: list[BaseEstimator], n_features: int) -> Floats:
    """The r of Eq. 10: the members' mean feature importances, or equal weights when they have none."""
    with np.errstate(invalid="ignore"):
        known = [getattr(member, "feature_importances_", np.zeros(n_features)) for member in members]
    total = np.nansum(known, axis=0)
    return total / total.sum() if total.any() else np.full(n_features, 1 / n_features)
