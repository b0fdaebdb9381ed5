"""SSNEL: semi-supervised neighbour ensemble learning."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar, gen_batches
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from cellwatch.learn.committee import (
    Committee,
    Floats,
    Indices,
    Learners,
    Rows,
    assign_folds,
    fit_folds,
    out_of_fold_scores,
    surveyed,
)
from cellwatch.learn.features import Standardiser, checked_features
from cellwatch.learn.labels import UNLABELLED, SemiSupervisedMixin, encode_labels, labelled_weights
from cellwatch.learn.learners import default_learners, published_learners
from cellwatch.learn.pooling import Pool
from cellwatch.learn.ssnel_teaching import Teaching

CO_TRAINERS = ("mars", "adaboost")
STUDENTS = ("extra_trees", "svm", "logistic", "naive_bayes")
BLOCK_ROWS = 5000  # Kernels hold a number for each pair of rows.


@dataclass(frozen=True)
class Round:
    """One batch of unlabelled rows. `loss` is the out-of-fold Brier score after it, where rounds are checked."""

    winner: str
    delta1: float
    delta2: float
    rows_offered: int
    rows_kept: int
    accepted: bool
    loss: float | None


@dataclass(frozen=True)
class _Judged:
    """One committee per fold, and how they do on the rows that each did not see."""

    committees: list[Committee]
    pool: Pool
    proba: Floats
    loss: float


class SSNEL(SemiSupervisedMixin, BaseEstimator):
    """An ensemble that also learns from unlabelled rows, which are -1 in `y`.

    In each round two co-trainers label a batch, DSSA picks one's labels, SPDA picks rows, and both learn again.
    The answer pools all learners, and where rounds are checked also their copies from each fold.

    Parameters
    ----------
    learners : (name, classifier) pairs, which see standardised features with no gaps. Those named "mars" and
        "adaboost" co-train; if neither is there, the first two do.
    batch_size, eta : the paper's s and η.
    max_rounds : None goes on until the unlabelled rows run out.
    check_rounds : repeat each round inside every fold, and drop it and stop unless out-of-fold loss falls.
    spda_by_class : compare a row's outlier factor with the mean of its class, not of the whole batch.
    veto : drop a pseudo-label that the whole ensemble disputes, or that is in the least sure quarter of its class.
    students : the learners that learn from pseudo-labels besides the co-trainers. The rest keep to given labels.
    weighting : "fit" weighs members by their out-of-fold fit, "equal" does not.
    class_weight : "balanced", or a weight by class, which tilts `predict` alone. Probabilities stay calibrated.
    cv : the number of folds.

    Attributes
    ----------
    estimators_, weights_ : each fitted member, and its share of the vote, by name.
    oof_proba_ : out-of-fold probabilities of the labelled rows, in their order.
    rounds_ : a `Round` for each batch.
    stop_reason_ : "no_unlabelled_rows", "max_rounds" or "no_gain".
    labelled_in_round_ : for each row, 0 if it came labelled, else the round that labelled it, or -1.
    """

    PUBLISHED: ClassVar[dict[str, Any]] = {
        "max_rounds": None,
        "batch_size": 110,
        "check_rounds": False,
        "spda_by_class": False,
        "veto": False,
        "weighting": "equal",
    }

    def __init__(
        self,
        learners: Learners | None = None,
        *,
        batch_size: int = 800,
        eta: float = 0.6,
        max_rounds: int | None = 1,
        check_rounds: bool = True,
        spda_by_class: bool = True,
        veto: bool = True,
        students: tuple[str, ...] = STUDENTS,
        weighting: str = "fit",
        class_weight: str | dict[Any, float] | None = None,
        cv: int = 5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.learners = learners
        self.batch_size = batch_size
        self.eta = eta
        self.max_rounds = max_rounds
        self.check_rounds = check_rounds
        self.spda_by_class = spda_by_class
        self.veto = veto
        self.students = students
        self.weighting = weighting
        self.class_weight = class_weight
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """Algorithms 1–3: MARS and AdaBoost, s = 110 and η = 0.6, until the unlabelled rows run out."""
        return cls(**{"learners": published_learners(), **cls.PUBLISHED, **changes})

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        label_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`label_weight` says how much each label counts against the others. Rows of one group share a fold."""
        self._check_settings()
        features = checked_features(self, X, reset=True)
        self.classes_, codes = encode_labels(y)
        check_consistent_length(features, codes, groups)
        rng, labelled = check_random_state(self.random_state), codes != UNLABELLED
        self.standardiser_ = Standardiser.fit(features)
        features = self.standardiser_(features)
        rows = Rows(
            features[labelled],
            codes[labelled],
            labelled_weights(label_weight, labelled),
        )
        folds = assign_folds(rows.y, None if groups is None else np.asarray(groups)[labelled], self.cv, rng)
        learners = surveyed(default_learners() if self.learners is None else self.learners, features, rng)
        self.labelled_in_round_ = np.where(labelled, 0, -1)
        self._train(learners, rows, folds, features, rng.permutation(np.flatnonzero(~labelled)))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        features = self.standardiser_(checked_features(self, X, reset=False))
        blocks = [features[block] for block in gen_batches(len(features), BLOCK_ROWS)]
        proba = np.vstack([self.pool_(np.mean([c.scores(x) for c in self.committees_], axis=0)) for x in blocks])
        return _hedged(proba, n_labels=len(self.oof_proba_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        proba = self.predict_proba(X)
        return self.classes_[np.argmax(proba * self.class_weight_, axis=1)]

    def _train(self, learners: Learners, rows: Rows, folds: Indices, features: Floats, waiting: Indices) -> None:
        committee = Committee.fit(learners, rows, len(self.classes_))
        judged = self._judge(fit_folds(learners, rows, folds, len(self.classes_)), rows, folds)
        teaching = self._teaching(learners)
        batches, self.stop_reason_ = self._batches(waiting)
        self.rounds_: list[Round] = []
        for chosen in batches:
            batch, trial, loss = features[chosen], judged, None
            winner, (delta1, delta2) = teaching.winner(committee, batch)
            lesson, kept = teaching.lesson(committee, judged.pool, winner, batch)
            if self.check_rounds:
                trial = self._judge(teaching.rehearse(judged.committees, judged.pool, winner, batch), rows, folds)
                loss = trial.loss
            accepted = loss is None or loss < judged.loss
            self.rounds_.append(Round(winner, delta1, delta2, len(batch), len(lesson), accepted, loss))
            if not accepted:
                self.stop_reason_ = "no_gain"
                break
            committee, judged = teaching.teach(committee, lesson), trial
            self.labelled_in_round_[chosen[kept]] = len(self.rounds_)
        self._keep(committee, judged, rows)

    def _teaching(self, learners: Learners) -> Teaching:
        pair = [(name, learner) for name, learner in learners if name in CO_TRAINERS] or learners[:2]
        students = [(name, learner) for name, learner in learners if name in (*dict(pair), *self.students)]
        return Teaching(pair, students, self.eta, self.spda_by_class, self.veto)

    def _batches(self, waiting: Indices) -> tuple[list[Indices], str]:
        """Whole batches, as in Algorithm 1, and why there are no more. A checked round may take fewer rows."""
        size = min(self.batch_size, len(waiting) or 1) if self.check_rounds else self.batch_size
        whole = waiting[: len(waiting) // size * size].reshape(-1, size)
        allowed = list(whole[: self.max_rounds])
        return allowed, "max_rounds" if len(allowed) < len(whole) else "no_unlabelled_rows"

    def _judge(self, committees: list[Committee], rows: Rows, folds: Indices) -> _Judged:
        scores, one_hot = out_of_fold_scores(committees, rows.X, folds), np.eye(len(self.classes_))[rows.y]
        pool = Pool.fit(scores, rows.y, rows.weights, equal=self.weighting == "equal")
        proba = pool(scores)
        return _Judged(committees, pool, proba, float(np.mean(rows.weights * np.sum((proba - one_hot) ** 2, axis=1))))

    def _keep(self, committee: Committee, judged: _Judged, rows: Rows) -> None:
        self.committees_ = [committee, *judged.committees] if self.check_rounds else [committee]
        self.estimators_, self.pool_, self.oof_proba_ = committee.members, judged.pool, _hedged(judged.proba, len(rows))
        shares = judged.pool.weights / (judged.pool.weights.sum() or 1)
        self.weights_ = dict(zip(committee.members, shares.tolist(), strict=True))
        self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_[rows.y])

    def _check_settings(self) -> None:
        check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        check_scalar(self.cv, "cv", Integral, min_val=2)
        check_scalar(self.eta, "eta", Real, min_val=0)
        check_scalar(self.max_rounds or 0, "max_rounds", Integral, min_val=0)
        if self.weighting not in ("fit", "equal"):
            raise ValueError(f"weighting must be 'fit' or 'equal', not {self.weighting!r}.")
        if self.learners is not None and not 0 < len(dict(self.learners)) == len(self.learners):
            raise ValueError("learners must be one or more (name, classifier) pairs, each with its own name.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _hedged(proba: Floats, n_labels: int) -> Floats:
    """A faultless record on n labels cannot vouch for odds much beyond n to 1."""
    return (n_labels * proba + 1 / proba.shape[1]) / (n_labels + 1)
