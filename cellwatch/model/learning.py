"""The nightly pipeline: CLCF cleans the labels, then SSNEL or FlexCon-CE learns from them and from unlabelled rows."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from cellwatch.learn import CLCF, SSNEL, FlexConCE, MARSClassifier
from cellwatch.learn.committee import Learners, assign_folds
from cellwatch.learn.labels import UNLABELLED
from cellwatch.learn.pooling import fit_softmax
from cellwatch.model.bands import MISTAKES, likelihoods
from cellwatch.model.examples import Labelled
from cellwatch.model.ordinal import OrdinalClassifier

Method = Literal["ssnel", "flexcon-ce"]

FOLDS = 5
UNLABELLED_ROWS = 1000
REJECT_BELOW = 0.5


@dataclass(frozen=True)
class Fitted:
    cleaner: CLCF
    learner: Any


def fit_pipeline(
    labelled: Labelled,
    unlabelled: np.ndarray,
    method: Method,
    seed: int,
    folds: int = FOLDS,
    members: Learners | None = None,
) -> Fitted:
    worth = reliability(labelled.in_hindsight())
    cleaner = clean(labelled.in_hindsight(), worth, seed, folds)
    kept, weights = cleaner.verdicts_ == "kept", worth * cleaner.label_probabilities_
    return Fitted(cleaner, learn(labelled[kept], weights[kept], unlabelled, method, seed, folds, members))


def clean(labelled: Labelled, weights: np.ndarray, seed: int, folds: int = FOLDS) -> CLCF:
    cleaner = CLCF(OrdinalClassifier(), threshold=REJECT_BELOW, mistakes=MISTAKES, cv=2 * folds, random_state=seed)
    return cleaner.fit(labelled.X, labelled.y, labelled.operators, labelled.groups, labelled.confirmed, weights)


def learn(
    labelled: Labelled,
    weights: np.ndarray,
    unlabelled: np.ndarray,
    method: Method,
    seed: int,
    folds: int = FOLDS,
    members: Learners | None = None,
) -> SSNEL | FlexConCE:
    X, y = with_unlabelled(labelled.X, labelled.y, unlabelled[:UNLABELLED_ROWS])
    weights, groups = (np.pad(column, (0, len(y) - len(labelled))) for column in (weights, labelled.groups))
    if method == "flexcon-ce":
        return FlexConCE(max_rounds=10, random_state=seed).fit(X, y, groups=groups)
    return SSNEL(members or learners(), cv=folds, random_state=seed).fit(X, y, label_weight=weights, groups=groups)


def learners() -> Learners:
    boosted = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2, max_features=0.3), n_estimators=20)
    return [
        ("mars", MARSClassifier(max_degree=1)),
        ("adaboost", boosted),
        ("ordinal", OrdinalClassifier(wrong=0.05)),
    ]


def with_unlabelled(X: np.ndarray, y: np.ndarray, unlabelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.vstack([X, unlabelled]), np.r_[y, np.full(len(unlabelled), UNLABELLED)]


def fit_judge(labelled: Labelled) -> OrdinalClassifier:
    """The quick learner that stands in for the pipeline wherever many fits are needed."""
    return OrdinalClassifier().fit(labelled.X, labelled.y, operators=labelled.operators)


def error_rates(labelled: Labelled) -> np.ndarray:
    """For each label, how often its operator is wrong."""
    return np.where(labelled.confirmed, 0.01, fit_judge(labelled).wrong_)


def reliability(labelled: Labelled) -> np.ndarray:
    """The worth of each label, from 1 for a faultless operator to nearly 0 for one who guesses."""
    return (1 - 1.5 * error_rates(labelled)) ** 2


def folds_of(labelled: Labelled, seed: int) -> list[np.ndarray]:
    """A mask for each fold."""
    folds = assign_folds(labelled.y, labelled.groups, FOLDS, np.random.RandomState(seed))
    return [folds == fold for fold in np.unique(folds)]


def cross_validate(labelled: Labelled, unlabelled: np.ndarray, method: Method, seed: int) -> np.ndarray:
    """Each label's probabilities from a pipeline that neither cleaned nor learnt it.

    SSNEL runs here without its rounds, which would double the cost and which it only keeps when they help.
    """
    probabilities, unlabelled = np.empty((len(labelled), 3)), unlabelled[:0] if method == "ssnel" else unlabelled
    for held_out in folds_of(labelled, seed):
        rest = labelled[~held_out]
        complete = len(set(rest.y)) == 3
        learner = fit_pipeline(rest, unlabelled, method, seed, folds=3).learner if complete else fit_judge(rest)
        probabilities[held_out] = learner.predict_proba(labelled.X[held_out])
    return probabilities


@dataclass(frozen=True)
class Calibration:
    """From a learner's probabilities to those of the true state, allowing for the wrong labels that it is fitted on."""

    sharpness: float
    offsets: np.ndarray

    @classmethod
    def fit(cls, out_of_fold: np.ndarray, labelled: Labelled) -> "Calibration":
        chances = likelihoods(labelled.y, error_rates(labelled.in_hindsight()))
        (sharpness,), offsets, _ = fit_softmax(_logits(out_of_fold)[None], chances, np.ones(len(labelled)))
        return cls(sharpness, offsets)

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * _logits(probabilities) + self.offsets, axis=1)


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + 0.005)
