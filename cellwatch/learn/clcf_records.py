"""Each annotator's record, estimated from how their labels sit with out-of-fold evidence."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from cellwatch.learn.committee import Floats, Indices
from cellwatch.learn.pooling import fit_softmax, label_likelihoods

STEPS = 12
OVERLAP_GAP, MARGIN_PER_GAP = 0.35, 25
ERROR_RATES = np.linspace(0.005, 0.8, 80)
TEAM_ERROR_RATES = np.array([0.01, 0.1, 0.2, 0.3])  # Equally likely before any label is seen.


def fit_records(
    logits: Floats, y: Indices, annotator: Indices, trusted: NDArray[np.bool_], mistakes: Floats
) -> tuple[Floats, Floats]:
    """Each row's class probabilities from its features alone, and how often its annotator is wrong.

    Overlapping classes and wrong labels both make labels disagree with the evidence. Overlap does so near borders and
    for everyone, errors anywhere and by annotator, so the evidence's sharpness and the error rates are fitted in turn.
    """
    rates, least = np.where(trusted, 0, 0.15), least_sharpness(logits)
    for _ in range(STEPS):
        (scale,), offsets, _ = fit_softmax(logits[None], label_likelihoods(y, rates, mistakes), np.ones(len(y)))
        proba = softmax(max(scale, least) * logits + offsets, axis=1) + 1e-300
        rates = np.where(trusted, 0, error_rates(proba, y, annotator, trusted, mistakes)[annotator])
    return proba, rates


def least_sharpness(logits: Floats) -> float:
    """Classes with hardly a row near their borders do not overlap, so strays inside them are wrong labels.

    The labels cannot show this, as they fit evenly unsure evidence just as well. The gap is the lowest tenth of a
    class's margins over its median: about 0.2 where classes overlap, and near 1 where they lie apart.
    """
    ranked = np.sort(logits, axis=1)
    margins = pd.Series(ranked[:, -1] - ranked[:, -2] + 1e-9).groupby(logits.argmax(axis=1))
    common = margins.size() >= 10
    if common.sum() < 2:
        return 0.0
    medians = margins.median()[common]
    gap = (margins.quantile(0.1)[common] / medians).mean()
    return float(MARGIN_PER_GAP * max(gap - OVERLAP_GAP, 0) / medians.mean())


def given_labels(proba: Floats, y: Indices, rates: Floats, mistakes: Floats) -> Floats:
    """Bayes' rule: class probabilities once each row's label is heard."""
    joint = proba * label_likelihoods(y, rates, mistakes)
    return joint / joint.sum(axis=1, keepdims=True)


def error_rates(proba: Floats, y: Indices, annotator: Indices, trusted: NDArray[np.bool_], mistakes: Floats) -> Floats:
    """Each annotator's posterior mean. One with few labels is taken to be like the team."""
    rows = np.arange(len(y))
    by_row = np.outer(proba[rows, y], 1 - ERROR_RATES) + np.outer((proba @ mistakes)[rows, y], ERROR_RATES)
    by_annotator = np.zeros((annotator.max() + 1, len(ERROR_RATES)))
    np.add.at(by_annotator, annotator[~trusted], np.log(by_row[~trusted]))
    priors = np.log(ERROR_RATES) - 2 * ERROR_RATES / TEAM_ERROR_RATES[:, None, None]  # Gamma, of shape 2
    joint = priors - logsumexp(priors, axis=2, keepdims=True) + by_annotator  # teams × annotators × rates
    teams = softmax(logsumexp(joint, axis=2).sum(axis=1))
    return teams @ (softmax(joint, axis=2) @ ERROR_RATES)
