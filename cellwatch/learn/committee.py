"""Unlike learners fitted to the same rows, and the folds that judge them on rows they never saw."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Learners = Sequence[tuple[str, BaseEstimator]]

PROBABILITY_FLOOR = 0.05  # A forest's zero votes are not infinite evidence.
SURVEY = "survey"  # A pipeline's first step of this name is fitted once, to labelled and unlabelled rows.
MAX_SURVEY_ROWS = 1200


@dataclass(frozen=True)
class Rows:
    """Standardised features, class indices and weights."""

    X: Floats
    y: Indices
    weights: Floats

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: NDArray[Any]) -> "Rows":
        return Rows(self.X[chosen], self.y[chosen], self.weights[chosen])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(np.vstack([self.X, other.X]), np.r_[self.y, other.y], np.r_[self.weights, other.weights])


@dataclass(frozen=True)
class Committee:
    """Fitted learners by name, with the rows that they learnt from."""

    members: dict[str, BaseEstimator]
    rows: Rows
    n_classes: int

    @classmethod
    def fit(cls, learners: Learners, rows: Rows, n_classes: int) -> Self:
        return cls({name: fit_learner(learner, rows) for name, learner in learners}, rows, n_classes)

    def scores(self, X: Floats) -> Floats:
        """Uncalibrated evidence, as members × rows × classes."""
        return np.stack([class_scores(member, X, self.n_classes) for member in self.members.values()])


def seeded(learners: Learners, rng: np.random.RandomState) -> Learners:
    """Copies of the learners, with a seed wherever the caller left none."""
    copies = [(name, clone(learner)) for name, learner in learners]
    for _, learner in copies:
        unset = [key for key, value in learner.get_params().items() if key.endswith("random_state") and value is None]
        learner.set_params(**{key: int(rng.randint(2**31 - 1)) for key in unset})
    return copies


def surveyed(learners: Learners, X: Floats, rng: np.random.RandomState) -> Learners:
    """Seeded copies, each with its survey fitted to a bounded sample of `X` and frozen. No label takes part."""
    copies, sample = seeded(learners, rng), X[rng.permutation(len(X))[:MAX_SURVEY_ROWS]]
    for _, learner in copies:
        if isinstance(learner, Pipeline) and learner.steps[0][0] == SURVEY:
            with _small_samples_allowed():
                learner.steps[0] = (SURVEY, FrozenEstimator(learner[0].fit(sample)))
    return copies


@contextmanager
def _small_samples_allowed() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def fit_learner(learner: BaseEstimator, rows: Rows) -> BaseEstimator:
    """A fitted copy, or the class shares where the rows hold nothing to learn."""
    if len(np.unique(rows.y)) > 1 and np.ptp(rows.X, axis=0).any():
        try:
            with _small_samples_allowed():
                return clone(learner).fit(rows.X, rows.y, **_weight_argument(learner, rows.weights))
        except ValueError as error:
            if not (isinstance(learner, AdaBoostClassifier) and "worse than random" in str(error)):
                raise
    return DummyClassifier().fit(rows.X, rows.y, rows.weights)


def _weight_argument(learner: BaseEstimator, weights: Floats) -> dict[str, Floats]:
    if isinstance(learner, Pipeline):
        name, last = learner.steps[-1]
        return {f"{name}__{key}": value for key, value in _weight_argument(last, weights).items()}
    return {"sample_weight": weights} if (weights != 1).any() and has_fit_parameter(learner, "sample_weight") else {}


def class_scores(member: BaseEstimator, X: Floats, n_classes: int) -> Floats:
    """Log-probabilities or margins, centred in each row. A class that the member never saw scores as its worst."""
    if hasattr(member, "predict_proba"):
        seen = np.log(member.predict_proba(X) + PROBABILITY_FLOOR)
    else:
        seen = member.decision_function(X)
        seen = np.column_stack([-seen, seen]) if seen.ndim == 1 else seen
    scores = np.repeat(seen.min(axis=1, keepdims=True), n_classes, axis=1)
    scores[:, member.classes_] = seen
    return scores - scores.mean(axis=1, keepdims=True)


def assign_folds(y: Indices, groups: ArrayLike | None, n_folds: int, rng: np.random.RandomState) -> Indices:
    """Each row's fold. Groups stay whole, and are dealt out rarest class first so that folds share each class.

    scikit-learn's stratified splitters refuse classes with fewer rows than folds, which a first week's labels have.
    """
    group = np.arange(len(y)) if groups is None else np.unique(np.asarray(groups, dtype=str), return_inverse=True)[1]
    if not group.any():  # One group cannot be held out from itself.
        group = np.arange(len(y))
    rank_by_rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
    rarest = np.full(group.max() + 1, len(rank_by_rarity))
    np.minimum.at(rarest, group, rank_by_rarity[y])
    order = np.lexsort((rng.permutation(len(rarest)), rarest))
    return (np.argsort(order) % n_folds)[group]


def fit_folds(learners: Learners, rows: Rows, folds: Indices, n_classes: int) -> list[Committee]:
    """For each fold, a committee that learnt from the other folds."""
    return [Committee.fit(learners, rows[folds != fold], n_classes) for fold in range(folds.max() + 1)]


def out_of_fold_scores(committees: Sequence[Committee], X: Floats, folds: Indices) -> Floats:
    """Each row's scores from the committee that did not see it."""
    scores = np.empty((len(committees[0].members), len(X), committees[0].n_classes))
    for fold, committee in enumerate(committees):
        scores[:, folds == fold] = committee.scores(X[folds == fold])
    return scores
