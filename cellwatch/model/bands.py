"""The arithmetic of three ordered bands, apart from their learner so that scoring needs numpy alone."""

import numpy as np

# Where a wrong label lands, for each true state: mostly in the neighbouring band.
MISTAKES = np.array([[0, 0.8, 0.2], [0.5, 0, 0.5], [0.2, 0.8, 0]])


def bands(views: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Each band's probability. The coefficients are one weight per column, then the two cuts."""
    lower, upper = _below_cuts(views, coefficients).T
    return np.column_stack([lower, upper - lower, 1 - upper])


def confusions(wrong: np.ndarray) -> np.ndarray:
    """P(label | true state), as rows × states × labels, from each row's share of wrong labels."""
    return np.eye(3) + wrong[:, None, None] * (MISTAKES - np.eye(3))


def likelihoods(codes: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """The chance of each row's label under each true state."""
    return confusions(wrong)[np.arange(len(codes)), :, codes]


def label_slopes(views: np.ndarray, coefficients: np.ndarray, wrong: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How each label's chance moves with each coefficient (rows × 3 × coefficients), and the chances themselves."""
    below, confusion = _below_cuts(views, coefficients), confusions(wrong)
    by_cut = (below * (1 - below))[:, None, :] * -np.diff(confusion, axis=1).transpose(0, 2, 1)
    by_weight = -by_cut.sum(axis=2, keepdims=True) * views[:, None, :]
    return np.concatenate([by_weight, by_cut], axis=2), np.einsum("ns,nsl->nl", bands(views, coefficients), confusion)


def _below_cuts(views: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return (1 + np.tanh((coefficients[-2:] - (views @ coefficients[:-2])[:, None]) / 2)) / 2
