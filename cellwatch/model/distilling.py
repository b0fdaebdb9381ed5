"""Teaches the network to give an ensemble's probabilities, over unlabelled readings, which are plentiful."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from cellwatch.model.deciding import allowances
from cellwatch.model.network import Network

_UNITS = 12
_STEPS = 150
_DECAY = 0.1


def distil(views: np.ndarray, taught: np.ndarray, seed: int) -> Network:
    width = views.shape[1]
    shapes = [(width, _UNITS), (_UNITS,), (_UNITS, 3), (width, 3), (3,)]
    start = np.random.default_rng(seed).normal(0, 0.1, sum(np.prod(shape) for shape in shapes))
    best = minimize(_loss, start, (shapes, views, taught), "L-BFGS-B", jac=True, options={"maxiter": _STEPS})
    return replace(_unpacked(best.x, shapes), allowance=allowances(taught))


def _loss(weights: np.ndarray, shapes: list, views: np.ndarray, taught: np.ndarray) -> tuple[float, np.ndarray]:
    """Cross-entropy with weight decay, and its gradient."""
    network = _unpacked(weights, shapes)
    activations = network.activations(views)
    given = network.probabilities(views, activations)
    error = given - taught
    hidden_error = error @ network.output.T * (1 - activations**2)
    slopes = [views.T @ hidden_error, hidden_error.sum(axis=0), activations.T @ error, views.T @ error, error.sum(0)]
    loss = -np.sum(taught * np.log(given + 1e-300)) + _DECAY * weights @ weights / 2
    return loss / len(views), (np.concatenate(slopes, axis=None) + _DECAY * weights) / len(views)


def _unpacked(weights: np.ndarray, shapes: list) -> Network:
    parts = np.split(weights, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return Network(*map(np.reshape, [*parts, np.zeros(3)], [*shapes, 3]))
