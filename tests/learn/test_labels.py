import numpy as np
import pandas as pd
import pytest

from cellwatch.learn.labels import SemiSupervisedMixin, encode_labels, labelled_weights


@pytest.mark.parametrize(
    "y",
    [
        ["L", -1, "H"],
        np.array(["L", -1, "H"], dtype=object),
        np.array(["L", None, "H"], dtype=object),
        pd.Series(["L", None, "H"]),
        pd.Series(["L", None, "H"], dtype="category"),
    ],
)
def test_the_marker_is_no_class_among_strings(y):
    classes, codes = encode_labels(y)
    assert (classes.tolist(), codes.tolist()) == (["H", "L"], [1, -1, 0])


@pytest.mark.parametrize("dtype", [int, float, object])
def test_the_marker_is_no_class_among_numbers(dtype):
    classes, codes = encode_labels(np.array([7, -1, -2], dtype=dtype))
    assert (classes.tolist(), codes.tolist()) == ([-2, 7], [1, -1, 0])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([-1, 1, 1], "use 0 and 1"),
        (["-1", "1"], "use 0 and 1"),
        ([-1, -1], "0 class"),
        ([0, 0, -1], "1 class"),
        ([0.5, 1.2], "continuous"),
        (np.array(["H", 2], dtype=object), "mixes strings"),
    ],
)
def test_labels_that_cannot_be_learnt_are_refused_with_the_cause(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y)


class AlwaysH(SemiSupervisedMixin):
    def predict(self, X):
        return np.full(len(X), "H")


def test_score_leaves_unlabelled_rows_out():
    y = np.array(["H", -1, "L", -1], dtype=object)
    assert AlwaysH().score(np.zeros((4, 1)), y) == 1 / 2
    assert AlwaysH().score(np.zeros((4, 1)), y, sample_weight=[3, 9, 1, 9]) == 3 / 4


def test_weights_of_unlabelled_rows_do_not_count():
    assert labelled_weights([1, 100, 3], np.array([True, False, True])).tolist() == [0.5, 1.5]
