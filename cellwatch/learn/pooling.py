"""From members' scores to one calibrated probability per class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from cellwatch.learn.committee import Floats

PULL_TO_EQUAL = 4.0
PULL_TO_ZERO = 0.05
PULL_ON_OFFSETS = 2.0


@dataclass(frozen=True)
class Pool:
    """softmax(Σ weight · score / spread + offset), with no weight below zero."""

    spreads: Floats
    weights: Floats
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, likelihoods: Floats, row_weights: Floats, equal: bool = False) -> Self:
        """The pool under which the labels are likeliest. `likelihoods` is P(row's label | each true class)."""
        n_members, _, n_classes = scores.shape
        spreads = np.sqrt(np.mean(scores**2, axis=(1, 2))) + 1e-9
        votes = scores / spreads[:, None, None]
        votes = votes.mean(axis=0, keepdims=True) if equal else votes
        start = np.r_[np.full(len(votes), 1 / len(votes)), np.zeros(n_classes)]
        bounds = [(0, None)] * len(votes) + [(None, None)] * n_classes
        best = minimize(_loss, start, (votes, likelihoods, row_weights), "L-BFGS-B", jac=True, bounds=bounds).x
        weights = np.full(n_members, best[0] / n_members) if equal else best[:n_members]
        return cls(spreads, weights, best[len(votes) :])

    def __call__(self, scores: Floats) -> Floats:
        return softmax(np.tensordot(self.weights / self.spreads, scores, 1) + self.offsets, axis=1)


def _loss(parameters: Floats, votes: Floats, likelihoods: Floats, row_weights: Floats) -> tuple[float, Floats]:
    weights, offsets = parameters[: len(votes)], parameters[len(votes) :]
    proba = softmax(np.tensordot(weights, votes, 1) + offsets, axis=1) + 1e-300
    evidence = (proba * likelihoods).sum(axis=1, keepdims=True)
    slope = row_weights[:, None] * (proba - proba * likelihoods / evidence)
    pull = np.r_[PULL_TO_EQUAL * (weights - weights.mean()) + PULL_TO_ZERO * weights, PULL_ON_OFFSETS * offsets]
    loss = -row_weights @ np.log(evidence[:, 0]) + pull @ parameters / 2
    return loss, np.r_[np.tensordot(votes, slope, 2), slope.sum(axis=0)] + pull
