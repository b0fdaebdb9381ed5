"""CLCF: finds wrong labels by clustering and classification filtering, then removes or corrects them."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar, column_or_1d

from cellwatch.learn.clcf_records import fit_records, given_labels
from cellwatch.learn.committee import (
    Floats,
    Indices,
    Learners,
    Rows,
    assign_folds,
    fit_folds,
    fit_learner,
    out_of_fold_scores,
    seeded,
    surveyed,
)
from cellwatch.learn.features import Standardiser, checked_features
from cellwatch.learn.labels import UNLABELLED, encode_labels, labelled_weights
from cellwatch.learn.learners import filter_learners
from cellwatch.learn.pooling import Pool, even_mistakes

Mask = NDArray[np.bool_]

# The paper's five filters, each made for a number of training rows.
FILTERS: dict[str, Callable[[int], BaseEstimator]] = {
    "svm": lambda _: SVC(),
    "naive_bayes": lambda _: GaussianNB(),
    "forest": lambda _: RandomForestClassifier(500),
    "knn": lambda n_rows: KNeighborsClassifier(min(10, n_rows)),
    "mlp": lambda _: MLPClassifier(),
}
VERDICTS = {"remove": "removed", "relabel": "relabelled"}
RARE_CLASS_ROWS = 5  # Too few for the other folds to learn the class from.


class CLCF(BaseEstimator):
    """Cleans the labels in `y`, and passes unlabelled rows (-1) through.

    Parameters
    ----------
    filter : "svm", "naive_bayes", "forest", "knn", "mlp", a classifier, (name, classifier) pairs, or None for our
        own committee. It sees standardised features with no gaps.
    action : "remove" or "relabel".
    n_clusters : None judges every label out of fold, together with its annotator's record. A number follows the
        paper: a label in the minority of its k-means cluster is wrong if a filter trained on the rest disagrees.
    threshold : out of fold, a label is rejected when its probability of being right is below this.
    mistakes : a matrix in the order of `classes_`, whose row i says where wrong labels of true class i go. None
        spreads them evenly.
    protect_classes : leave alone a class of up to five rows, or one that would lose every row, and keep at least
        half of every other.
    cv : the number of folds.

    Attributes
    ----------
    verdicts_ : for each row "kept", "removed" or "relabelled", or "" if it is unlabelled.
    reasons_ : for each row why it was kept ("agrees", "plausible", "trusted", "rare_class", "cluster_majority"), or
        why not ("contradicted", "weak_annotator", "cluster_minority"), or "unlabelled".
    proposed_labels_ : each row's likeliest class.
    posteriors_ : each row's class probabilities, given its features, label and annotator. NaN if it is unlabelled.
    label_probabilities_ : the probability that each given label is right. The paper's method gives only 0 or 1.
    annotators_ : a frame of each annotator's `labels`, estimated `accuracy` and number `rejected`.
    sample_indices_ : the rows that `fit_resample` returns.
    """

    def __init__(
        self,
        filter: str | BaseEstimator | Learners | None = None,
        *,
        action: str = "remove",
        n_clusters: int | None = None,
        threshold: float = 0.45,
        mistakes: ArrayLike | None = None,
        protect_classes: bool = True,
        cv: int = 5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.filter = filter
        self.action = action
        self.n_clusters = n_clusters
        self.threshold = threshold
        self.mistakes = mistakes
        self.protect_classes = protect_classes
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def as_published(cls, filter: str | BaseEstimator = "svm", **changes: Any) -> Self:
        """Three k-means clusters, then one filter. It can erase a class that leads no cluster."""
        return cls(filter, **{"action": "relabel", "n_clusters": 3, "protect_classes": False, **changes})

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        annotators: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        trusted: ArrayLike | None = None,
        label_weight: ArrayLike | None = None,
    ) -> Self:
        """Judges each label. Rows of one group share a fold, and a row that is True in `trusted` is always kept."""
        self._check_settings()
        features = checked_features(self, X, reset=True)
        self.classes_, codes = encode_labels(y, min_classes=0)
        check_consistent_length(features, codes, annotators, groups, trusted)
        labelled = codes != UNLABELLED
        features = Standardiser.fit(features)(features)
        rows = Rows(
            features[labelled],
            codes[labelled],
            labelled_weights(label_weight, labelled),
        )
        annotator, names = pd.factorize(_column(annotators, labelled, "all"), use_na_sentinel=False)
        group = None if groups is None else np.asarray(groups)[labelled]
        posteriors, reasons, rejected = self._judge(rows, features, annotator, group, _trusted(trusted, labelled))
        self._record_rows(column_or_1d(y), labelled, rows.y, posteriors, reasons, rejected)
        self._record_annotators(names[annotator], self.label_probabilities_[labelled], rejected)
        return self

    def fit_resample(
        self,
        X: ArrayLike,
        y: ArrayLike,
        annotators: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        trusted: ArrayLike | None = None,
        label_weight: ArrayLike | None = None,
    ) -> tuple[Any, Any]:
        """The cleaned `X` and `y`. A DataFrame or Series stays one, with its index."""
        self.fit(X, y, annotators, groups, trusted, label_weight)
        labels = y.copy() if isinstance(y, pd.Series) else column_or_1d(y).copy()
        relabelled = self.verdicts_ == "relabelled"
        labels[relabelled] = self.proposed_labels_[relabelled]
        features = X if isinstance(X, pd.DataFrame) else np.asarray(X)
        return features.take(self.sample_indices_, axis=0), labels.take(self.sample_indices_)

    def _judge(
        self, rows: Rows, features: Floats, annotator: Indices, groups: ArrayLike | None, trusted: Mask
    ) -> tuple[Floats, NDArray[np.str_], Mask]:
        if len(self.classes_) < 2:
            return np.ones((len(rows), len(self.classes_))), np.where(trusted, "trusted", "agrees"), trusted & False
        rng = check_random_state(self.random_state)
        if self.n_clusters is None:
            posteriors, reasons, rejected = self._judge_by_records(
                self._evidence(rows, features, groups, rng), rows.y, annotator, trusted
            )
        else:
            posteriors, reasons, rejected = self._judge_by_clusters(rows, trusted, rng)
        spared = rejected & _protected(rows.y, posteriors, rejected) & self.protect_classes
        return posteriors, np.select([trusted, spared], ["trusted", "rare_class"], reasons), rejected & ~spared

    def _evidence(self, rows: Rows, features: Floats, groups: ArrayLike | None, rng: np.random.RandomState) -> Floats:
        """Each row's class logits, from filters that saw neither it nor its group."""
        folds = assign_folds(rows.y, groups, self.cv, rng)
        filters = surveyed(self._filters(len(rows) - np.bincount(folds).max()), features, rng)
        scores = out_of_fold_scores(fit_folds(filters, rows, folds, len(self.classes_)), rows.X, folds)
        return Pool.fit(scores, rows.y, rows.weights).logits(scores)

    def _judge_by_records(
        self, logits: Floats, y: Indices, annotator: Indices, trusted: Mask
    ) -> tuple[Floats, NDArray[np.str_], Mask]:
        mistakes = self._mistakes()
        proba, rates = fit_records(logits, y, annotator, trusted, mistakes)
        posteriors = given_labels(proba, y, rates, mistakes)
        rejected = (_of_given(posteriors, y) < self.threshold) & (posteriors.argmax(axis=1) != y)
        from_anyone = _of_given(given_labels(proba, y, np.full(len(y), rates.mean()), mistakes), y)
        cases = [rejected & (from_anyone < self.threshold), rejected, proba.argmax(axis=1) == y]
        return posteriors, np.select(cases, ["contradicted", "weak_annotator", "agrees"], "plausible"), rejected

    def _mistakes(self) -> Floats:
        n_classes = len(self.classes_)
        mistakes = even_mistakes(n_classes) if self.mistakes is None else np.asarray(self.mistakes, dtype=float)
        if mistakes.shape != (n_classes, n_classes):
            raise ValueError(f"mistakes has shape {mistakes.shape}, but the labels hold {n_classes} classes.")
        if (mistakes < 0).any() or mistakes.diagonal().any() or not np.allclose(mistakes.sum(axis=1), 1):
            raise ValueError("Each row of mistakes must be shares that sum to 1, with 0 on the diagonal.")
        return mistakes

    def _judge_by_clusters(
        self, rows: Rows, trusted: Mask, rng: np.random.RandomState
    ) -> tuple[Floats, NDArray[np.str_], Mask]:
        """Phases 1 and 2 of the paper. Eq. 5: a suspect is noise if the filter predicts another class for it."""
        n_clusters = min(self.n_clusters or 1, len(np.unique(rows.X, axis=0)))
        clusters = KMeans(n_clusters, n_init=10, random_state=rng).fit_predict(rows.X)
        suspect, proposed = cluster_minorities(clusters, rows.y) & ~trusted, rows.y.copy()
        if suspect.any():
            [(_, judge)] = seeded(self._filters(int((~suspect).sum())), rng)
            proposed[suspect] = fit_learner(judge, rows[~suspect]).predict(rows.X[suspect])
        rejected = proposed != rows.y
        reasons = np.select([rejected, suspect], ["cluster_minority", "agrees"], "cluster_majority")
        return np.eye(len(self.classes_))[proposed], reasons, rejected

    def _filters(self, n_rows: int) -> Learners:
        if self.filter is None:
            return filter_learners() if self.n_clusters is None else [("svm", SVC())]
        if isinstance(self.filter, str):
            return [(self.filter, FILTERS[self.filter](n_rows))]
        return self.filter if isinstance(self.filter, list | tuple) else [("filter", self.filter)]

    def _record_rows(
        self, y: NDArray[Any], labelled: Mask, codes: Indices, posteriors: Floats, reasons: ArrayLike, rejected: Mask
    ) -> None:
        self.verdicts_ = _spread(np.where(rejected, VERDICTS[self.action], "kept"), labelled, "")
        self.reasons_ = _spread(reasons, labelled, "unlabelled")
        self.posteriors_ = _spread(posteriors, labelled, np.nan)
        self.label_probabilities_ = _spread(_of_given(posteriors, codes), labelled, np.nan)
        self.proposed_labels_ = y.copy()
        if labelled.any():
            self.proposed_labels_[labelled] = self.classes_[posteriors.argmax(axis=1)]
        self.sample_indices_ = np.flatnonzero(self.verdicts_ != "removed")

    def _record_annotators(self, names: ArrayLike, right: Floats, rejected: Mask) -> None:
        labels = pd.DataFrame({"annotator": names, "right": right, "rejected": rejected})
        self.annotators_ = labels.groupby("annotator", dropna=False).agg(
            labels=("right", "size"), accuracy=("right", "mean"), rejected=("rejected", "sum")
        )

    def _check_settings(self) -> None:
        check_scalar(self.cv, "cv", Integral, min_val=2)
        check_scalar(self.threshold, "threshold", Real, min_val=0, max_val=1)
        if self.action not in VERDICTS:
            raise ValueError(f"action must be 'remove' or 'relabel', not {self.action!r}.")
        if isinstance(self.filter, str) and self.filter not in FILTERS:
            raise ValueError(f"filter must be a classifier or one of {', '.join(FILTERS)}, not {self.filter!r}.")
        if self.n_clusters is not None:
            check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
            if len(self._filters(1)) != 1:
                raise ValueError("With n_clusters, filter must be one classifier, not a list.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def cluster_minorities(clusters: Indices, y: Indices) -> Mask:
    """Eqs. 3 and 4: the rows whose class is outnumbered in their cluster. A tie for the lead accuses neither."""
    counts = np.zeros((clusters.max() + 1, y.max() + 1))
    np.add.at(counts, (clusters, y), 1)
    return counts[clusters, y] < counts.max(axis=1)[clusters]


def _protected(y: Indices, posteriors: Floats, rejected: Mask) -> Mask:
    """Every row of a class that is rare or never recognised, and the likelier half of each other class."""
    right = pd.Series(_of_given(posteriors, y)).groupby(y)
    size, unrecognised = right.transform("size"), pd.Series(rejected).groupby(y).transform("all")
    return ((size <= RARE_CLASS_ROWS) | unrecognised | (right.rank(method="first") > size // 2)).to_numpy()


def _of_given(posteriors: Floats, y: Indices) -> Floats:
    return posteriors[np.arange(len(y)), y]


def _column(values: ArrayLike | None, labelled: Mask, default: object) -> NDArray[Any]:
    return np.full(labelled.sum(), default) if values is None else np.asarray(values)[labelled]


def _trusted(trusted: ArrayLike | None, labelled: Mask) -> Mask:
    mask = _column(trusted, labelled, False)
    if not pd.Series(mask, dtype=object).isin([True, False]).all():
        raise ValueError("trusted must be True or False for each labelled row.")
    return mask.astype(bool)


def _spread(values: ArrayLike, labelled: Mask, blank: str | float) -> NDArray[Any]:
    """The labelled rows' values, in their places among all rows."""
    known = np.asarray(values)
    spread = np.full((len(labelled), *known.shape[1:]), blank, dtype=np.result_type(known, np.asarray(blank)))
    spread[labelled] = known
    return spread
