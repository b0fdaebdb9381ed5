"""Close calls go to the rarer state: missing an L costs more than a needless look at an F."""

import numpy as np

_ALLOWANCE = 0.4  # 0 ignores how rare a state is, and 1 would treat all as equally common
_MOST = np.log(3)  # beyond this, `leaned` would no longer rise with the evidence


def allowances(probabilities: np.ndarray) -> np.ndarray:
    """The log-odds granted to each state, from its share over many readings."""
    shares = probabilities.mean(axis=0) + 1e-9
    return np.minimum(_ALLOWANCE * np.log(shares.max() / shares), _MOST)


def leaned(probabilities: np.ndarray, allowance: np.ndarray) -> np.ndarray:
    """Grants the allowance only around a close call, so that the state always has the highest probability.

    Away from the borders between states, the probabilities stay as calibrated.
    """
    runner_up, leader = np.sort(np.log(probabilities + 1e-12) + allowance, axis=1)[:, -2:].T
    odds = probabilities * np.exp(np.exp(-((leader - runner_up) ** 2))[:, None] * allowance)
    return odds / odds.sum(axis=1, keepdims=True)


def decided(probabilities: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """State codes, with the allowances that `typical` probabilities call for."""
    return leaned(probabilities, allowances(typical)).argmax(axis=1)
