"""Labels of which some are missing: the -1 marker, among numbers or strings."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from cellwatch.learn.mars import checked_weights

UNLABELLED = -1


def is_labelled(y: ArrayLike) -> NDArray[np.bool_]:
    """False at the marker: -1, or among strings also None, NaN and the "-1" that numpy makes of it."""
    labels = pd.Series(column_or_1d(y), dtype=object)
    return ~(labels.isna() | labels.isin([UNLABELLED, str(UNLABELLED)])).to_numpy()


def encode_labels(y: ArrayLike | None, min_classes: int = 2) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's index among them, which is -1 for an unlabelled row."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
    labelled = is_labelled(labels)
    codes = np.full(len(labels), UNLABELLED, dtype=np.intp)
    classes, codes[labelled] = np.unique(_of_one_type(labels[labelled]), return_inverse=True)
    _check_classes(classes, min_classes, has_marker=not labelled.all())
    return classes, codes


def _of_one_type(labels: NDArray[Any]) -> NDArray[Any]:
    if labels.dtype == object and pd.api.types.infer_dtype(labels).startswith("mixed"):
        raise ValueError("y mixes strings with numbers other than -1, the marker of an unlabelled row.")
    labels = pd.Series(labels).infer_objects().to_numpy() if labels.dtype == object else labels
    if len(labels):
        check_classification_targets(labels)
    return labels


def _check_classes(classes: NDArray[Any], min_classes: int, has_marker: bool) -> None:
    if has_marker and classes.tolist() in ([1], ["1"], ["+1"]):
        raise ValueError("y holds only -1 and +1, but -1 marks an unlabelled row. If both are classes, use 0 and 1.")
    if len(classes) < min_classes:
        raise ValueError(f"The labelled rows hold {len(classes)} class(es), and at least {min_classes} are needed.")


def labelled_weights(label_weight: ArrayLike | None, labelled: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The labelled rows' weights, with mean 1."""
    if label_weight is None:
        return np.ones(labelled.sum())
    weights = checked_weights(label_weight, len(labelled))[labelled]
    if not weights.any():
        raise ValueError("label_weight is zero for every labelled row.")
    return weights / weights.mean()


class SemiSupervisedMixin(ClassifierMixin):
    """A classifier whose `score` leaves unlabelled rows out, so that searches can be given all rows."""

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy on the labelled rows."""
        labelled = is_labelled(y)
        if not labelled.any():
            raise ValueError("No row is labelled, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        truth = _of_one_type(column_or_1d(y)[labelled])
        return float(accuracy_score(truth, self.predict(X)[labelled], sample_weight=weights))
