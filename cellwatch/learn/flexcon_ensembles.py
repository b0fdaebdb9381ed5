"""The learners that FlexCon's paper uses, alone and in ensembles, and how an ensemble votes."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from cellwatch.learn.committee import Rows, fit_learner

SPLITS = [("best", None), ("best", "sqrt"), ("best", "log2"), ("random", None), ("random", "sqrt")]

LEARNERS = {"naive_bayes": GaussianNB(), "tree": DecisionTreeClassifier(), "knn": KNeighborsClassifier()}

ENSEMBLES = {
    "naive_bayes": [GaussianNB(var_smoothing=10.0**-power) for power in range(9)],
    "tree": [
        DecisionTreeClassifier(criterion=criterion, splitter=splitter, max_features=max_features)
        for criterion, (splitter, max_features) in product(["gini", "entropy"], SPLITS)
    ],
    "knn": [KNeighborsClassifier(k, weights=weights) for k, weights in product(range(4, 9), ["uniform", "distance"])],
}
ENSEMBLES["heterogeneous"] = [member for members in ENSEMBLES.values() for member in members]


def fit_copy(learner: BaseEstimator, X: np.ndarray, codes: np.ndarray) -> BaseEstimator:
    """A fitted copy. A k-NN asks for no more neighbours than there are rows."""
    if isinstance(learner, KNeighborsClassifier) and learner.n_neighbors > len(X):
        learner = clone(learner).set_params(n_neighbors=len(X))
    return fit_learner(learner, Rows(X, codes, np.ones(len(X))))


def vote_shares(members: Sequence[BaseEstimator], X: np.ndarray, n_classes: int) -> np.ndarray:
    """The share of members that chose each class, for each row."""
    return np.sum([np.eye(n_classes)[member.predict(X)] for member in members], axis=0) / len(members)
