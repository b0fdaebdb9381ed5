"""One preparation of features for every learner."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from cellwatch.learn.committee import Floats

FARTHEST = 1e4  # In standard deviations. Trees count in float32, and products of hinges overflow.


def checked_features(estimator: BaseEstimator, X: ArrayLike, reset: bool) -> Floats:
    return validate_data(estimator, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")


@dataclass(frozen=True)
class Standardiser:
    """Fills gaps with the median, and gives each column mean 0 and variance 1."""

    medians: Floats
    means: Floats
    scales: Floats

    @classmethod
    def fit(cls, X: Floats) -> Self:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        scaler = StandardScaler()
        scaler.fit(imputer.fit_transform(X))
        return cls(imputer.statistics_, scaler.mean_, scaler.scale_)

    def __call__(self, X: Floats) -> Floats:
        filled = np.where(np.isnan(X), self.medians, X)
        return np.clip((filled - self.means) / self.scales, -FARTHEST, FARTHEST)


def soften(X: Floats) -> Floats:
    """Draws in long tails, which would otherwise rule every distance."""
    return 2 * np.arcsinh(X / 2)
