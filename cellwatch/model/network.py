"""The small network that stands in for a trained ensemble: plain arrays, and numpy to run them."""

from dataclasses import dataclass

import numpy as np

from cellwatch.model.deciding import leaned


@dataclass(frozen=True)
class Network:
    """One hidden layer, beside a direct path from the views to the states."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    direct: np.ndarray
    bias: np.ndarray
    allowance: np.ndarray  # for rare states

    def __call__(self, views: np.ndarray) -> np.ndarray:
        return leaned(self.probabilities(views, self.activations(views)), self.allowance)

    def activations(self, views: np.ndarray) -> np.ndarray:
        return np.tanh(views @ self.hidden + self.hidden_bias)

    def probabilities(self, views: np.ndarray, activations: np.ndarray) -> np.ndarray:
        scores = activations @ self.output + views @ self.direct + self.bias
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
