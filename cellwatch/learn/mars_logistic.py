"""Class probabilities from a few basis functions: a ridge multinomial logistic model, fitted by Newton's method.

scikit-learn's LogisticRegression takes longer on a few hundred rows than both passes of MARS together.
"""

import numpy as np

MAX_STEPS = 50
TOLERANCE = 1e-5  # in log-loss per row


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """The log of the softmax of (classes, rows) scores."""
    scores = scores - scores.max(axis=0)
    return scores - np.log(np.exp(scores).sum(axis=0))


def fit_logistic(basis: np.ndarray, Y: np.ndarray, weights: np.ndarray, alpha: float) -> np.ndarray:
    """The (classes, terms) coefficients that minimise log-loss + alpha/2 · |coefficients|². Column 0 is free."""
    terms, targets = np.ascontiguousarray(basis.T), np.ascontiguousarray(Y.T * weights)
    ridge = np.r_[1e-6, np.full(len(terms) - 1, alpha)]

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_probabilities(coefficients @ terms)
        return (ridge * coefficients**2).sum() / 2 - np.vdot(targets, logs), logs

    coefficients = np.zeros((len(targets), len(terms)))
    coefficients[:, 0] = np.log((targets.sum(axis=1) + 1e-9) / weights.sum())
    coefficients -= coefficients.mean(axis=0)
    loss, logs = evaluate(coefficients)
    for _ in range(MAX_STEPS):
        probabilities = np.exp(logs)
        gradient = (probabilities * weights - targets) @ basis + ridge * coefficients
        step = np.linalg.solve(_hessian(terms, probabilities, weights, ridge), gradient.ravel()).reshape(gradient.shape)
        if np.vdot(step, gradient) < TOLERANCE * weights.sum():
            return coefficients - step
        while (trial := evaluate(coefficients - step))[0] > loss:
            step /= 2
        coefficients, (loss, logs) = coefficients - step, trial
    return coefficients


def _hessian(terms: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    rooted = terms * np.sqrt(weights)
    by_class = (probabilities[:, None] * rooted).reshape(-1, len(weights))
    hessian = -(by_class @ by_class.T)
    blocks = hessian.reshape(len(probabilities), len(terms), len(probabilities), len(terms))
    each = np.arange(len(probabilities))
    blocks[each, :, each] += np.diag(ridge) - blocks.sum(axis=2)  # the probabilities sum to 1
    return hessian
