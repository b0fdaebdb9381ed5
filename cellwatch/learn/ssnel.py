"""SSNEL: semi-supervised neighbour ensemble learning."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar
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
from cellwatch.learn.ssnel_selection import Nearness, dssa, feature_weights, spda

CO_TRAINERS = ("mars", "adaboost")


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

    Parameters
    ----------
    learners : (name, classifier) pairs, which see standardised features with no gaps. Those named "mars" and
        "adaboost" co-train; if neither is there, the first two do.
    batch_size, eta : the paper's s and η.
    max_rounds : None goes on until the unlabelled rows run out.
    check_rounds : repeat each round inside every fold, and drop it and stop unless out-of-fold loss falls.
    pseudo_weight : the weight of a pseudo-labelled row, against 1 for the mean labelled row.
    spda_by_class : compare a row's outlier factor with the mean of its class, not of the whole batch.
    weighting : "fit" weighs members by their out-of-fold fit, "equal" does not.
    class_weight : "balanced" makes `predict` allow for rare classes. Probabilities stay calibrated.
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
        "pseudo_weight": 1.0,
        "spda_by_class": False,
        "weighting": "equal",
    }

    def __init__(
        self,
        learners: Learners | None = None,
        *,
        batch_size: int = 400,
        eta: float = 0.6,
        max_rounds: int | None = 2,
        check_rounds: bool = True,
        pseudo_weight: float = 0.5,
        spda_by_class: bool = True,
        weighting: str = "fit",
        class_weight: str | None = None,
        cv: int = 5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.learners = learners
        self.batch_size = batch_size
        self.eta = eta
        self.max_rounds = max_rounds
        self.check_rounds = check_rounds
        self.pseudo_weight = pseudo_weight
        self.spda_by_class = spda_by_class
        self.weighting = weighting
        self.class_weight = class_weight
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """Algorithms 1–3: MARS and AdaBoost, s = 110 and η = 0.6, until the unlabelled rows run out."""
        return cls(**{"learners": published_learners(), **cls.PUBLISHED, **changes})

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Rows of one group share a fold. Unlabelled rows' weights and groups are not read."""
        self._check_settings()
        features = checked_features(self, X, reset=True)
        self.classes_, codes = encode_labels(y)
        check_consistent_length(features, codes, groups)
        rng, labelled = check_random_state(self.random_state), codes != UNLABELLED
        self.standardiser_ = Standardiser.fit(features)
        features = self.standardiser_(features)
        rows = Rows(features[labelled], codes[labelled], labelled_weights(sample_weight, labelled))
        folds = assign_folds(rows.y, None if groups is None else np.asarray(groups)[labelled], self.cv, rng)
        learners = surveyed(default_learners() if self.learners is None else self.learners, features, rng)
        self.labelled_in_round_ = np.where(labelled, 0, -1)
        self._train(learners, rows, folds, features, rng.permutation(np.flatnonzero(~labelled)))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.pool_(self.committee_.scores(self.standardiser_(checked_features(self, X, reset=False))))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        proba = self.predict_proba(X)
        return self.classes_[np.argmax(proba / self.class_shares_ if self.class_weight else proba, axis=1)]

    def _train(self, learners: Learners, rows: Rows, folds: Indices, features: Floats, waiting: Indices) -> None:
        n_classes = len(self.classes_)
        committee = Committee.fit(learners, rows, n_classes)
        judged = self._judge(fit_folds(learners, rows, folds, n_classes), rows, folds)
        pair = [(name, learner) for name, learner in learners if name in CO_TRAINERS] or learners[:2]
        self.rounds_: list[Round] = []
        for chosen in self._batches(waiting):
            batch = features[chosen]
            winner, nearness = self._dssa(committee, pair, batch)
            grown, kept = self._grow(committee, pair, winner, batch)
            trial = judged
            if self.check_rounds:  # Each fold labels the batch itself, so that no held-out label leaks through it.
                trial = self._judge([self._grow(c, pair, winner, batch)[0] for c in judged.committees], rows, folds)
            accepted, loss = (trial.loss < judged.loss, trial.loss) if self.check_rounds else (True, None)
            self.rounds_.append(
                Round(winner, nearness.delta1, nearness.delta2, len(chosen), int(kept.sum()), accepted, loss)
            )
            if not accepted:
                self.stop_reason_ = "no_gain"
                break
            committee, judged = grown, trial
            self.labelled_in_round_[chosen[kept]] = len(self.rounds_)
        self._keep(committee, judged, rows)

    def _batches(self, waiting: Indices) -> Iterator[Indices]:
        """Whole batches, as in Algorithm 1. A checked round is safe on a last, smaller batch too."""
        smallest = 1 if self.check_rounds else self.batch_size
        starts = range(0, len(waiting) - smallest + 1, self.batch_size)
        self.stop_reason_ = "no_unlabelled_rows" if starts[: self.max_rounds] == starts else "max_rounds"
        return (waiting[start : start + self.batch_size] for start in starts[: self.max_rounds])

    def _pseudo_label(self, committee: Committee, teacher: str, batch: Floats) -> Rows:
        return Rows(batch, committee.members[teacher].predict(batch), np.full(len(batch), float(self.pseudo_weight)))

    def _dssa(self, committee: Committee, pair: Learners, batch: Floats) -> tuple[str, Nearness]:
        nearness = {name: dssa(new, committee.rows, self._pseudo_label(committee, name, batch)) for name, new in pair}
        return max(nearness.items(), key=lambda item: item[1].total(self.eta))

    def _grow(
        self, committee: Committee, pair: Learners, teacher: str, batch: Floats
    ) -> tuple[Committee, NDArray[np.bool_]]:
        """Eq. 15: the committee after its co-trainers learn the rows that SPDA keeps, and which rows those are."""
        pseudo = self._pseudo_label(committee, teacher, batch)
        importances = feature_weights([committee.members[name] for name, _ in pair], batch.shape[1])
        kept = spda(pseudo, committee.rows, importances, self.spda_by_class)
        taught = Committee.fit(pair, committee.rows + pseudo[kept], committee.n_classes)
        return Committee(committee.members | taught.members, taught.rows, committee.n_classes), kept

    def _judge(self, committees: list[Committee], rows: Rows, folds: Indices) -> _Judged:
        scores, one_hot = out_of_fold_scores(committees, rows.X, folds), np.eye(len(self.classes_))[rows.y]
        pool = Pool.fit(scores, rows.y, rows.weights, equal=self.weighting == "equal")
        proba = pool(scores)
        return _Judged(committees, pool, proba, float(np.mean(rows.weights * np.sum((proba - one_hot) ** 2, axis=1))))

    def _keep(self, committee: Committee, judged: _Judged, rows: Rows) -> None:
        self.committee_, self.pool_, self.oof_proba_ = committee, judged.pool, judged.proba
        self.estimators_ = committee.members
        shares = judged.pool.weights / (judged.pool.weights.sum() or 1)
        self.weights_ = dict(zip(committee.members, shares.tolist(), strict=True))
        self.class_shares_ = np.average(judged.proba, axis=0, weights=rows.weights)

    def _check_settings(self) -> None:
        check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        check_scalar(self.cv, "cv", Integral, min_val=2)
        check_scalar(self.eta, "eta", Real, min_val=0)
        check_scalar(self.pseudo_weight, "pseudo_weight", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.max_rounds or 0, "max_rounds", Integral, min_val=0)
        if self.weighting not in ("fit", "equal"):
            raise ValueError(f"weighting must be 'fit' or 'equal', not {self.weighting!r}.")
        if self.class_weight not in (None, "balanced"):
            raise ValueError(f"class_weight must be None or 'balanced', not {self.class_weight!r}.")
        if self.learners is not None and not 0 < len(dict(self.learners)) == len(self.learners):
            raise ValueError("learners must be one or more (name, classifier) pairs, each with its own name.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
