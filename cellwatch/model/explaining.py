"""Which indicators drive a state: put one back to its usual level, and see how far the state's probability falls."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cellwatch.model.features import BASELINE, LEVELS, RECENT, UNREST, in_plant_units
from cellwatch.model.views import Views, baselines
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.states import STATES

Predictor = Callable[[np.ndarray], np.ndarray]
Reason = dict[str, Any]

MOST_REASONS = 3
_LEAST_SHARE = 0.1


def reliance(predict: Predictor, views: Views, past: np.ndarray) -> np.ndarray:
    """Each indicator's share in moving the probabilities, over a sample of readings."""
    moved = np.abs(_with_each_reset(predict, past, views.typical, whole=True) - predict(past)).mean(axis=(1, 2))
    moved = (moved + 1e-9) * views.known
    return moved / moved.sum()


def reasons(predict: Predictor, views: Views, leaning: np.ndarray, past: np.ndarray) -> list[list[Reason]]:
    """For each reading, its strongest reasons. A weight is the reason's share among all indicators."""
    probabilities, own = predict(past), baselines(past, views.typical)
    against_cell = _support(probabilities, _with_each_reset(predict, past, own, whole=False))
    against_plant = _support(probabilities, _with_each_reset(predict, past, views.typical, whole=True))
    normal = (probabilities.argmax(axis=1) == STATES.index("F"))[:, None]
    by_plant = (against_plant > 2 * against_cell) & ~normal  # a cell that always runs hot departs only from the plant
    # F is the absence of a departure, so its reasons are the indicators that matter and are doing no harm.
    support = np.where(normal, leaning * np.exp(against_cell), np.where(by_plant, against_plant, against_cell))
    support = np.where(views.known & ~np.isnan(past[:, RECENT]), support.clip(0), 0)
    shares = support / (support.sum(axis=1, keepdims=True) + 1e-12)
    values, usual = in_plant_units(past[:, RECENT]), in_plant_units(np.where(by_plant, views.typical, own))
    return [_strongest(*cell) for cell in zip(shares, values, usual, by_plant, strict=True)]


def _with_each_reset(predict: Predictor, past: np.ndarray, usual: np.ndarray, whole: bool) -> np.ndarray:
    """Probabilities with one indicator at a time at its usual level; `whole` resets its baseline too."""
    layers, results = [*LEVELS, BASELINE] if whole else LEVELS, []
    for indicator in range(past.shape[2]):
        changed = past.copy()
        changed[:, layers, indicator] = usual[..., indicator, None]
        changed[:, UNREST, indicator] = np.nan
        results.append(predict(changed))
    return np.stack(results)


def _support(probabilities: np.ndarray, without: np.ndarray) -> np.ndarray:
    """Rows × indicators: the log-odds of each row's state that are lost without the indicator."""
    rows, states = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    return (_log_odds(probabilities[rows, states]) - _log_odds(without[:, rows, states])).T


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + 1e-6) / (1 - probability + 1e-6))


def _strongest(shares: np.ndarray, values: np.ndarray, usual: np.ndarray, by_plant: np.ndarray) -> list[Reason]:
    indicators = list(INDICATORS.values())
    return [
        {
            "indicator": indicators[column].name,
            "value": round(float(values[column]), indicators[column].decimals + 1),
            "usual": round(float(usual[column]), indicators[column].decimals + 1),
            "weight": round(float(shares[column]), 3),
            "against": "plant" if by_plant[column] else "cell",
        }
        for column in np.argsort(-shares)[:MOST_REASONS]
        if shares[column] >= _LEAST_SHARE
    ]
