"""FlexCon's decisions: how the threshold moves, and which rows take which label."""

from typing import NamedTuple

import numpy as np

DIGITS = 10  # thresholds and accuracies are compared as the decimals they stand for


def next_threshold(threshold: float, accuracy: float, baseline: float, change_rate: float, tolerance: float) -> float:
    """Eq. 1: ask less after good pseudo-labels and more after bad ones. A step that would leave (0, 1] is skipped."""
    margin = round(accuracy - baseline, DIGITS)
    step = -change_rate if margin >= tolerance else change_rate if margin <= -tolerance else 0
    moved = round(threshold + step, DIGITS)
    return moved if 0 < moved <= 1 else threshold


class Proposal(NamedTuple):
    """A label for each waiting row, and the (rules, rows) confidence that each rule has in it; 0 where it is silent."""

    labels: np.ndarray
    confidences: np.ndarray


class Predictions:
    """What the models of all rounds have said about the rows that still wait for a label."""

    def __init__(self, first: np.ndarray) -> None:
        self.first = self.current = first
        self.sums = np.zeros_like(first)
        self.votes = np.zeros_like(first)
        self.add(first)

    def add(self, probabilities: np.ndarray) -> None:
        self.current = probabilities
        self.sums += probabilities
        self.votes[np.arange(len(probabilities)), probabilities.argmax(axis=1)] += 1

    def drop(self, rows: np.ndarray) -> None:
        self.first, self.sums, self.votes = (np.delete(a, rows, axis=0) for a in (self.first, self.sums, self.votes))


def by_current_model(predictions: Predictions) -> Proposal:
    """FlexCon-CE has one rule: the current ensemble is confident."""
    return Proposal(predictions.current.argmax(axis=1), predictions.current.max(axis=1)[None])


def by_first_and_current(predictions: Predictions, variant: str) -> Proposal:
    """FlexCon-C's rules, in order: same class and both confident, or either; different and both, or (in C1) either."""
    first, current = predictions.first, predictions.current
    same = first.argmax(axis=1) == current.argmax(axis=1)
    both, either = np.sort([first.max(axis=1), current.max(axis=1)], axis=0)
    rules = np.array([same * both, same * either, ~same * both, ~same * either])
    tied_votes_by_sum = predictions.votes + predictions.sums / (1 + predictions.sums.sum(axis=1, keepdims=True))
    arbiter = {"c1v": tied_votes_by_sum, "c1s": predictions.sums, "c2": first}[variant]
    labels = np.where(same, current.argmax(axis=1), arbiter.argmax(axis=1))
    return Proposal(labels, rules[:3] if variant == "c2" else rules)


def select(proposal: Proposal, threshold: float) -> tuple[np.ndarray, float]:
    """The rows of the first rule that selects any, and the threshold, which drops as far as it must for one to pass."""
    confidences = proposal.confidences.round(DIGITS)
    threshold = min(threshold, float(confidences.max()))
    passing = confidences >= threshold
    return np.flatnonzero(passing[passing.any(axis=1).argmax()]), threshold


def select_by_class(proposal: Proposal, quotas: np.ndarray) -> np.ndarray:
    """For each class, up to its quota of the rows proposed for it: the most confident, by rule after rule."""
    ranking = np.lexsort(-proposal.confidences[::-1])
    return np.concatenate([ranking[proposal.labels[ranking] == code][:quota] for code, quota in enumerate(quotas)])


def class_quotas(given: np.ndarray, added: np.ndarray, n_new: int) -> np.ndarray:
    """How many of `n_new` rows each class may take, for the `added` counts to keep the shares of the `given` ones."""
    due = -(-given * (added.sum() + n_new) // given.sum())
    return np.maximum(due - added, 0)
