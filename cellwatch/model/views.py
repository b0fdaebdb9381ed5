"""A few telling numbers per reading, learnt from unlabelled readings so that a few hundred labels suffice.

Hindsight teaches foresight: the days on both sides of a reading show where an indicator really stood, and a
regression learns to estimate that from the past alone.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cellwatch.model.features import BASELINE, DAYS, LEVELS, NOW, RECENT, UNREST
from cellwatch.plant.indicators import INDICATOR_NAMES

SETTLING_DAYS = 7  # a baseline this old counts as much as the plant's typical level
_LIMIT = 5  # standard deviations; one wild value must not outvote all the others
_RIDGE = 0.002
_IS_TEMPERATURE = np.array(INDICATOR_NAMES) == "temperature"


@dataclass(frozen=True)
class Views:
    typical: np.ndarray  # the plant's mean level of each indicator; NaN for those it does not measure
    centre: np.ndarray
    scale: np.ndarray
    projection: np.ndarray
    size_centre: np.ndarray
    size_scale: np.ndarray

    @classmethod
    def learn(cls, past: np.ndarray, hindsight: np.ndarray) -> Self:
        """From a sample of readings, each described from its past and seen in hindsight."""
        typical = _mean(past[:, RECENT])
        inputs = _inputs(past, typical)
        centre, scale = _moments(inputs)
        inputs = _standardised(inputs, centre, scale)
        known = ~np.isnan(typical)
        level, baseline = hindsight[:, :, known].transpose(1, 0, 2)
        unsmoothed = past[:, NOW, known], past[:, UNREST, known & _IS_TEMPERATURE]
        projection = _regression(inputs, np.hstack([level - baseline, level, *unsmoothed]))
        projection /= _moments(inputs @ projection)[1]
        return cls(typical, centre, scale, projection, *_moments(np.abs(inputs @ projection[:, : level.shape[1]])))

    def __call__(self, past: np.ndarray) -> np.ndarray:
        """Departures from the cell's baseline, levels, latest values, temperature's unrest, the departures' sizes."""
        signed = _standardised(_inputs(past, self.typical), self.centre, self.scale) @ self.projection
        sizes = (np.abs(signed[:, : len(self.size_centre)]) - self.size_centre) / self.size_scale
        return np.hstack([signed, sizes]).clip(-_LIMIT, _LIMIT)

    def in_hindsight(self, past: np.ndarray, hindsight: np.ndarray) -> np.ndarray:
        """The same columns, with the smoothed ones moved halfway to what the days on both sides show."""
        level, baseline = hindsight[:, :, self.known].transpose(1, 0, 2)
        seen = np.hstack([level - baseline, level, np.abs(level - baseline)])
        columns, smoothed = self(past), np.r_[: 2 * level.shape[1], -level.shape[1] : 0]
        columns[:, smoothed] = (columns[:, smoothed] + _standardised(seen, *_moments(seen))) / 2
        return columns

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.typical)


def baselines(past: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """What is usual for each cell. A cell with little past borrows from the plant."""
    own = past[:, DAYS] / (past[:, DAYS] + SETTLING_DAYS)
    return typical + own * np.nan_to_num(past[:, BASELINE] - typical)


def _inputs(past: np.ndarray, typical: np.ndarray) -> np.ndarray:
    baseline = baselines(past, typical)[:, None]
    layers = np.concatenate([past[:, LEVELS] - baseline, baseline, past[:, [UNREST]]], axis=1)
    known = layers[:, :, ~np.isnan(typical)]
    return known.reshape(len(past), known.shape[1] * known.shape[2])


def _regression(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    rows, width = inputs.shape
    covariance = inputs.T @ inputs + (_RIDGE * rows + width) * np.eye(width)
    return np.linalg.solve(covariance, inputs.T @ _standardised(targets, *_moments(targets)))


def _mean(columns: np.ndarray) -> np.ndarray:
    return np.ma.masked_invalid(columns).mean(axis=0).filled(np.nan)


def _moments(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and spread. A column that never varied gets an infinite spread, so it counts for nothing later."""
    centre = _mean(columns)
    spread = np.sqrt(_mean((columns - centre) ** 2))
    return np.nan_to_num(centre), np.where(spread > 1e-6, spread, np.inf)


def _standardised(columns: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    scores = ((columns - centre) / scale).clip(-_LIMIT, _LIMIT)
    return np.where(np.isnan(scores), 0, scores)
