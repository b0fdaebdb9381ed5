"""From members' scores to one calibrated probability per class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from cellwatch.learn.committee import Floats, Indices

ASSUMED_ERROR_RATE = 0.2  # Members are weighed as if some labels were wrong, so that those labels cannot rule.
EVIDENCE_PER_FACTOR_E = 10.0  # The log-likelihood by which a member must lead to start with e times the weight.
PULL_TO_SHARES = 100.0
PULL_TO_ZERO = 0.05
PULL_ON_OFFSETS = 10.0


@dataclass(frozen=True)
class Pool:
    """softmax(Σ weight · score / spread + offset), with no weight below zero."""

    spreads: Floats
    weights: Floats
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, y: Indices, row_weights: Floats, equal: bool = False) -> Self:
        """From out-of-fold scores. A member's weight starts from its fit alone, and moves with what it adds."""
        spreads = np.sqrt(np.mean(scores**2, axis=(1, 2))) + 1e-9
        votes, n_classes = scores / spreads[:, None, None], scores.shape[2]
        likelihoods = label_likelihoods(y, np.full(len(y), ASSUMED_ERROR_RATE), even_mistakes(n_classes))
        if equal:
            (weight,), offsets, _ = fit_softmax(votes.mean(axis=0)[None], likelihoods, row_weights)
            weights = np.full(len(votes), weight / len(votes))
        else:
            losses = np.array([fit_softmax(vote[None], likelihoods, row_weights)[2] for vote in votes])
            weights, offsets, _ = fit_softmax(votes, likelihoods, row_weights, softmax(-losses / EVIDENCE_PER_FACTOR_E))
        return cls(spreads, weights, offsets)._calibrated(scores, y, row_weights)

    def logits(self, scores: Floats) -> Floats:
        return np.tensordot(self.weights / self.spreads, scores, 1) + self.offsets

    def __call__(self, scores: Floats) -> Floats:
        return softmax(self.logits(scores), axis=1)

    def _calibrated(self, scores: Floats, y: Indices, row_weights: Floats) -> Self:
        """Rescaled so that its probabilities are those of the labels as given."""
        (scale,), offsets, _ = fit_softmax(self.logits(scores)[None], np.eye(scores.shape[2])[y], row_weights)
        return type(self)(self.spreads, scale * self.weights, scale * self.offsets + offsets)


def even_mistakes(n_classes: int) -> Floats:
    return (1 - np.eye(n_classes)) / (n_classes - 1)


def label_likelihoods(y: Indices, error_rates: Floats, mistakes: Floats) -> Floats:
    """P(each row's label | each true class). Row i of `mistakes` says where wrong labels of true class i go."""
    return (1 - error_rates[:, None]) * np.eye(len(mistakes))[y] + error_rates[:, None] * mistakes.T[y]


def fit_softmax(
    votes: Floats, likelihoods: Floats, row_weights: Floats, shares: Floats | None = None
) -> tuple[Floats, Floats, float]:
    """The votes' weights and the classes' offsets under which the labels are likeliest, and the loss there."""
    shares = np.ones(1) if shares is None else shares
    n_votes, _, n_classes = votes.shape
    bounds = [(1e-6, None)] * n_votes + [(None, None)] * n_classes
    start, given = np.r_[shares, np.zeros(n_classes)], (votes, likelihoods, row_weights, shares)
    best = minimize(_loss, start, given, "L-BFGS-B", jac=True, bounds=bounds)
    return best.x[:n_votes], best.x[n_votes:], float(best.fun)


def _loss(
    parameters: Floats, votes: Floats, likelihoods: Floats, row_weights: Floats, shares: Floats
) -> tuple[float, Floats]:
    weights, offsets = parameters[: len(votes)], parameters[len(votes) :]
    proba = softmax(np.tensordot(weights, votes, 1) + offsets, axis=1) + 1e-300
    evidence = (proba * likelihoods).sum(axis=1, keepdims=True)
    slope = row_weights[:, None] * (proba - proba * likelihoods / evidence)
    astray = weights - weights.sum() * shares
    pull = np.r_[PULL_TO_SHARES * (astray - astray @ shares) + PULL_TO_ZERO * weights, PULL_ON_OFFSETS * offsets]
    loss = -row_weights @ np.log(evidence[:, 0]) + pull @ parameters / 2
    return loss, np.r_[np.tensordot(votes, slope, 2), slope.sum(axis=0)] + pull
