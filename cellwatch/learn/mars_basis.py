"""The pieces a MARS model is made of: hinges, their products, and the grid of knots they may bend at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

FENCE = 3  # a value this many central ranges (1% to 99%) outside that range is wild


class Hinge(NamedTuple):
    """max(0, x - knot) if `sign` is +1, and max(0, knot - x) if it is -1."""

    feature: int
    knot: float
    sign: int

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.maximum(self.sign * (X[:, self.feature] - self.knot), 0)

    def describe(self, names: Sequence[str]) -> str:
        name = names[self.feature]
        if self.sign < 0:
            return f"h({self.knot:.6g} - {name})"
        return f"h({name} {'+' if self.knot < 0 else '-'} {abs(self.knot):.6g})"


Term = tuple[Hinge, ...]  # a product of hinges; the empty product is the intercept


def basis_matrix(terms: Sequence[Term], X: np.ndarray) -> np.ndarray:
    """One column per term."""
    basis = np.ones((len(X), len(terms)), order="F")
    for column, term in enumerate(terms):
        for hinge in term:
            basis[:, column] *= hinge(X)
    return basis


def quantile_knots(X: np.ndarray, weights: np.ndarray, n_knots: int) -> np.ndarray:
    """Each feature's lowest value, `n_knots` weighted quantiles and its highest value, as (features, n_knots + 2).

    The quantiles lie closer together in the tails, where rare classes live. Wild values are fenced off, since one
    of them would make all of a feature's hinges look alike.
    """
    levels = (1 - np.cos(np.linspace(0, np.pi, n_knots + 2))) / 2
    quantiles = _weighted_quantiles(X, weights, np.r_[levels, 0.01, 0.99])
    knots, low, high = quantiles[:, :-2], quantiles[:, -2:-1], quantiles[:, -1:]
    reach = np.where(high > low, FENCE * (high - low), np.inf)
    return np.clip(knots, low - reach, high + reach)


def _weighted_quantiles(X: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    ranks = levels * weights.sum()
    quantiles = []
    for values in X.T:
        order = values.argsort()
        quantiles.append(values[order[weights[order].cumsum()[:-1].searchsorted(ranks)]])
    return np.array(quantiles)


class KnotGrid:
    """Sums over rows of every hinge max(0, x - knot) at once, without building the hinges.

    A hinge is straight between knots, so a row can be shared between the two knots around it. The sums then cost
    two operations per row and feature, however many knots there are. Vectors of shape (..., rows) give
    sums of shape (..., features, knots).
    """

    def __init__(self, X: np.ndarray, knots: np.ndarray) -> None:
        n_features, size = knots.shape
        self.knots = knots
        unit = np.where(knots[:, -1] > knots[:, 0], knots[:, -1] - knots[:, 0], 1)
        self._positions = (knots - knots[:, :1]) / unit[:, None]  # from 0 to 1, so that units do not matter
        self._ramps = np.maximum(self._positions[:, :, None] - self._positions[:, None, :], 0)

        x = (X - knots[:, 0]) / unit
        left = np.column_stack([k[1:-1].searchsorted(v, "right") for k, v in zip(knots, X.T, strict=True)])
        left += size * np.arange(n_features)
        start, end = self._positions.take(left), self._positions.take(left + 1)
        share = (x - start) / np.where(end > start, end - start, 1)
        self._shares = self._sparse(np.hstack([1 - share, share]), np.hstack([left, left + 1]))
        self._shares_of_x = self._shares.copy()
        self._shares_of_x.data *= np.hstack([x, x]).ravel()

    def _sparse(self, values: np.ndarray, knot_numbers: np.ndarray) -> csc_array:
        starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
        layout = (values.ravel(), knot_numbers.astype(np.int32).ravel(), starts)
        return csc_array(layout, shape=(self.knots.size, len(values)))

    def _at_knots(self, shares: csc_array, vectors: np.ndarray) -> np.ndarray:
        """As (features, vectors, knots)."""
        return (shares @ vectors.reshape(-1, vectors.shape[-1]).T).reshape(*self.knots.shape, -1).swapaxes(1, 2)

    def _hinge_sums(self, shares: csc_array, vectors: np.ndarray) -> np.ndarray:
        sums = (self._at_knots(shares, vectors) @ self._ramps).swapaxes(0, 1)
        return np.ascontiguousarray(sums).reshape(*vectors.shape[:-1], *self.knots.shape)

    def dot(self, vectors: np.ndarray) -> np.ndarray:
        """Σ vector · hinge."""
        return self._hinge_sums(self._shares, vectors)

    def squares_and_crosses(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Σ weight · hinge², and Σ weight · hinge · x."""
        crosses = self._hinge_sums(self._shares_of_x, weights)
        return crosses - self._positions * self.dot(weights), crosses

    def weight_on_thinner_side(self, weights: np.ndarray) -> np.ndarray:
        """The weight that lies below or above each knot, whichever is less."""
        at_knot = self._at_knots(self._shares, weights).swapaxes(0, 1)
        running = at_knot.cumsum(axis=2)
        below = running - at_knot / 2
        return np.minimum(below, running[:, :, -1:] - below)
