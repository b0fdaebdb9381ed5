"""Each annotator's record, estimated from how their labels sit with out-of-fold evidence."""

from dataclasses import dataclass

import numpy as np

from cellwatch.learn.committee import Floats, Indices
from cellwatch.learn.pooling import Pool

STEPS = 25


@dataclass(frozen=True)
class Records:
    error_rates: Floats
    posteriors: Floats


def estimate_records(scores: Floats, y: Indices, annotator: Indices, trusted: np.ndarray) -> Records:
    n_classes = scores.shape[2]
    given, counts = np.eye(n_classes)[y], np.bincount(annotator, ~trusted)
    rates = np.full(len(counts), 0.1)
    for _ in range(STEPS):
        rate = np.where(trusted, 0, rates[annotator])[:, None]
        likelihoods = given * (1 - rate) + (1 - given) * rate / (n_classes - 1)
        joint = Pool.fit(scores, likelihoods, np.ones(len(y)))(scores) * likelihoods
        posteriors = joint / joint.sum(axis=1, keepdims=True)
        wrong = np.bincount(annotator, 1 - (posteriors * given).sum(axis=1))
        rates = (wrong + 8 * wrong.sum() / (counts.sum() + 20)) / (counts + 8)
    return Records(rates, posteriors)
