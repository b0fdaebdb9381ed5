"""FlexCon-C and FlexCon-CE: self-training whose confidence threshold follows the quality of its own pseudo-labels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar, column_or_1d
from sklearn.utils.validation import check_is_fitted

from cellwatch.learn import flexcon_rules as rules
from cellwatch.learn.committee import assign_folds, seeded
from cellwatch.learn.features import Standardiser, checked_features
from cellwatch.learn.flexcon_ensembles import ENSEMBLES, LEARNERS, fit_copy, vote_shares
from cellwatch.learn.labels import UNLABELLED, SemiSupervisedMixin, encode_labels

FOLDS = 5
POOL_ROWS = 5  # of each class, before a pool of pseudo-labels is judged
VARIANTS = ("c1v", "c1s", "c2")

Seed = int | np.random.RandomState | None


class Round(NamedTuple):
    threshold: float  # after any drop that was needed for a row to pass
    n_labelled: int
    accuracy: float | None  # Eq. 1's acc; None while the pool is too thin to judge


class FlexCon(SemiSupervisedMixin, BaseEstimator, ABC):
    """The loop that all FlexCon methods share. Features are median-imputed and standardised first.

    Parameters
    ----------
    threshold : the confidence that a row must reach in the first round.
    change_rate, tolerance : cr and e of Eq. 1.
    max_rounds : the most rounds; 0 gives the supervised model.
    keep_class_shares : deal each round's rows out in the labelled rows' class shares, so that no class can swallow
        another. The paper does not.
    random_state : seeds the folds, and the learners that have no seed of their own.

    Attributes
    ----------
    estimators_ : the final models, fitted to class numbers and standardised features.
    baseline_accuracy_ : Eq. 1's mp, cross-validated on the labelled rows.
    rounds_ : one `Round` for each round.
    stop_reason_ : "no_unlabelled_rows", "max_rounds" or "class_shares" (the rows left would go to full classes).
    labelled_in_round_ : for each row, 0 if its label was given, the round that labelled it, or -1.
    transduction_ : `y`, with the pseudo-labels filled in.
    """

    threshold: float
    change_rate: float
    tolerance: float
    max_rounds: int
    keep_class_shares: bool
    random_state: Seed

    @abstractmethod
    def _learners(self) -> Sequence[BaseEstimator]: ...

    @abstractmethod
    def _probabilities(self, models: Sequence[BaseEstimator], X: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _propose(self, predictions: rules.Predictions) -> rules.Proposal: ...

    @classmethod
    def as_published(cls, *args: Any, **parameters: Any) -> Self:
        """The paper's method: rows are selected by the threshold alone."""
        return cls(*args, **{"keep_class_shares": False, **parameters})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows whose label is -1 are unlabelled. Labelled rows of one group share a fold."""
        self._check_parameters()
        features = checked_features(self, X, reset=True)
        self.classes_, self._codes = encode_labels(y)
        check_consistent_length(features, self._codes, groups)
        self.standardiser_ = Standardiser.fit(features)
        features, given = self.standardiser_(features), self._codes != UNLABELLED

        rng = check_random_state(self.random_state)
        self._unfitted = [copy for _, copy in seeded([("", learner) for learner in self._learners()], rng)]
        folds = np.full(len(given), -1)
        folds[given] = assign_folds(
            self._codes[given], None if groups is None else np.asarray(groups)[given], FOLDS, rng
        )
        hits = [self._hits(features, given & (folds != fold), folds == fold) for fold in range(folds.max() + 1)]
        self.baseline_accuracy_ = float(np.concatenate(hits).mean())

        self.labelled_in_round_ = np.where(given, 0, -1)
        self.rounds_: list[Round] = []
        self.stop_reason_ = self._self_train(features)
        self.transduction_, added = column_or_1d(y).copy(), self.labelled_in_round_ > 0
        self.transduction_[added] = self.classes_[self._codes[added]]
        return self

    def _check_parameters(self) -> None:
        check_scalar(self.threshold, "threshold", Real, min_val=0, max_val=1, include_boundaries="right")
        check_scalar(self.change_rate, "change_rate", Real, min_val=0, max_val=1)
        check_scalar(self.tolerance, "tolerance", Real, min_val=0, max_val=1)
        check_scalar(self.max_rounds, "max_rounds", Integral, min_val=0)

    def _fit_models(self, X: np.ndarray, train: np.ndarray) -> list[BaseEstimator]:
        return [fit_copy(model, X[train], self._codes[train]) for model in self._unfitted]

    def _hits(self, X: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        return self._probabilities(self._fit_models(X, train), X[test]).argmax(axis=1) == self._codes[test]

    def _self_train(self, X: np.ndarray) -> str:
        codes, given = self._codes, self.labelled_in_round_ == 0
        self.estimators_ = self._fit_models(X, given)
        if given.all():
            return "no_unlabelled_rows"
        predictions = rules.Predictions(self._probabilities(self.estimators_, X[~given]))
        threshold, pooled_since = self.threshold, 1
        for number in range(1, self.max_rounds + 1):
            waiting, proposal = np.flatnonzero(codes == UNLABELLED), self._propose(predictions)
            chosen, threshold = self._select(proposal, threshold)
            if not len(chosen):
                return "class_shares"
            codes[waiting[chosen]], self.labelled_in_round_[waiting[chosen]] = proposal.labels[chosen], number
            accuracy = self._pool_accuracy(X, self.labelled_in_round_ >= pooled_since)
            self.rounds_.append(Round(threshold, len(chosen), accuracy))
            if accuracy is not None:
                threshold, pooled_since = self._next_threshold(threshold, accuracy), number + 1

            self.estimators_ = self._fit_models(X, codes != UNLABELLED)
            if len(chosen) == len(waiting):
                return "no_unlabelled_rows"
            predictions.drop(chosen)
            predictions.add(self._probabilities(self.estimators_, X[codes == UNLABELLED]))
        return "max_rounds"

    def _select(self, proposal: rules.Proposal, threshold: float) -> tuple[np.ndarray, float]:
        chosen, threshold = rules.select(proposal, threshold)
        if self.keep_class_shares:
            given = self._class_counts(self.labelled_in_round_ == 0)
            added = self._class_counts(self.labelled_in_round_ > 0)
            chosen = rules.select_by_class(proposal, rules.class_quotas(given, added, len(chosen)))
        return chosen, threshold

    def _pool_accuracy(self, X: np.ndarray, pool: np.ndarray) -> float | None:
        """How well the given labels are predicted by models that saw only the pool's pseudo-labels."""
        given = self.labelled_in_round_ == 0
        if self._class_counts(pool).min() < min(POOL_ROWS, self._class_counts(given).min()):
            return None
        return float(self._hits(X, pool, given).mean())

    def _next_threshold(self, threshold: float, accuracy: float) -> float:
        return rules.next_threshold(threshold, accuracy, self.baseline_accuracy_, self.change_rate, self.tolerance)

    def _class_counts(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self._codes[rows], minlength=len(self.classes_))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._probabilities(self.estimators_, self.standardiser_(checked_features(self, X, reset=False)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class FlexConC(FlexCon):
    """FlexCon-C: one learner, whose first and current predictions are compared. See `FlexCon` for the rest.

    Parameters
    ----------
    estimator : "naive_bayes", "tree", "knn", or any classifier with `predict_proba`.
    variant : who labels a row on which the two differ: the models of all rounds, by votes ("c1v") or by summed
        confidence ("c1s"), or the first model ("c2").
    """

    def __init__(
        self,
        estimator: str | BaseEstimator = "knn",
        variant: str = "c1s",
        *,
        threshold: float = 0.95,
        change_rate: float = 0.05,
        tolerance: float = 0.01,
        max_rounds: int = 100,
        keep_class_shares: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.variant = variant
        self.threshold = threshold
        self.change_rate = change_rate
        self.tolerance = tolerance
        self.max_rounds = max_rounds
        self.keep_class_shares = keep_class_shares
        self.random_state = random_state

    def _learners(self) -> Sequence[BaseEstimator]:
        if self.variant not in VARIANTS:
            raise ValueError(f"variant must be one of {', '.join(VARIANTS)}, not {self.variant!r}.")
        learner = _named(self.estimator, LEARNERS, "estimator")
        if not hasattr(learner, "predict_proba"):
            raise ValueError(f"FlexConC needs an estimator with predict_proba, which {learner!r} lacks.")
        return [learner]

    def _probabilities(self, models: Sequence[BaseEstimator], X: np.ndarray) -> np.ndarray:
        [model] = models
        probabilities = np.zeros((len(X), len(self.classes_)))
        probabilities[:, model.classes_] = model.predict_proba(X)  # a fold can lack a rare class
        return probabilities

    def _propose(self, predictions: rules.Predictions) -> rules.Proposal:
        return rules.by_first_and_current(predictions, self.variant)


class FlexConCE(FlexCon):
    """FlexCon-CE: an ensemble, whose confidence is its share of votes. See `FlexCon` for the rest.

    Parameters
    ----------
    ensemble : the homogeneous "naive_bayes" (9 members), "tree" (10) or "knn" (10); "heterogeneous" (all 29); or a
        list of classifiers.
    """

    def __init__(
        self,
        ensemble: str | Sequence[BaseEstimator] = "tree",
        *,
        threshold: float = 0.95,
        change_rate: float = 0.05,
        tolerance: float = 0.01,
        max_rounds: int = 100,
        keep_class_shares: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.ensemble = ensemble
        self.threshold = threshold
        self.change_rate = change_rate
        self.tolerance = tolerance
        self.max_rounds = max_rounds
        self.keep_class_shares = keep_class_shares
        self.random_state = random_state

    def _learners(self) -> Sequence[BaseEstimator]:
        members = _named(self.ensemble, ENSEMBLES, "ensemble")
        if not isinstance(members, Sequence) or not members:
            raise ValueError(f"ensemble must be a name or a list of at least one classifier, not {members!r}.")
        return members

    def _probabilities(self, models: Sequence[BaseEstimator], X: np.ndarray) -> np.ndarray:
        return vote_shares(models, X, len(self.classes_))

    def _propose(self, predictions: rules.Predictions) -> rules.Proposal:
        return rules.by_current_model(predictions)


def _named(choice: Any, known: Mapping[str, Any], parameter: str) -> Any:
    if not isinstance(choice, str):
        return choice
    if choice not in known:
        raise ValueError(f"{parameter}={choice!r} is unknown. The names are {', '.join(known)}.")
    return known[choice]
