"""When a state should not be taken at its word."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cellwatch.model.features import DAYS, NOW

SURE = 0.55  # the least probability of a state that is not "unsure"
_YOUNG_DAYS = 2.5
_FAR = 1.5  # times the distance that one training reading in a thousand exceeds


@dataclass(frozen=True)
class Doubts:
    reliance: np.ndarray  # each indicator's share in the model's decisions
    centre: np.ndarray
    whitening: np.ndarray
    furthest: float

    @classmethod
    def learn(cls, past: np.ndarray, typical: np.ndarray, reliance: np.ndarray) -> Self:
        offsets = np.nan_to_num(past[:, NOW] - typical)
        spread = offsets.std(axis=0)
        scale = np.where(spread > 1e-6, spread, np.inf)
        correlation = (offsets / scale).T @ (offsets / scale) / len(past) + 0.1 * np.eye(len(scale))
        whitening = np.linalg.inv(np.linalg.cholesky(correlation)).T / scale[:, None]
        furthest = np.quantile(np.linalg.norm(offsets @ whitening, axis=1), 0.999)
        return cls(reliance, typical, whitening, float(_FAR * furthest))

    def __call__(self, past: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        unsure = probabilities.max(axis=1) < SURE
        return np.select([self._sparse(past), self._unfamiliar(past), unsure], ["sparse", "unfamiliar", "unsure"], "")

    def _sparse(self, past: np.ndarray) -> np.ndarray:
        """Most of what the model leans on is missing, or the cell has next to no past."""
        return (~np.isnan(past[:, NOW]) @ self.reliance < 0.5) | (past[:, DAYS].max(axis=1) < _YOUNG_DAYS)

    def _unfamiliar(self, past: np.ndarray) -> np.ndarray:
        """By Mahalanobis distance, which also catches usual values in an unheard-of combination."""
        return np.linalg.norm(np.nan_to_num(past[:, NOW] - self.centre) @ self.whitening, axis=1) > self.furthest
