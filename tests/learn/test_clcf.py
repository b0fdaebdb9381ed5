import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from cellwatch.learn import CLCF
from cellwatch.learn.clcf import FILTERS, cluster_minorities
from cellwatch.learn.clcf_records import given_labels
from cellwatch.learn.pooling import even_mistakes

ERROR_RATES = np.array([0.03, 0.1, 0.45])


def quick(**settings):
    return CLCF(LogisticRegression(), random_state=0, **settings)


def plant(n_rows=450):
    """Three overlapping bands of one hidden quantity, the middle one the largest, and three simulated annotators."""
    rng = np.random.default_rng(0)
    X, annotators = rng.normal(size=(n_rows, 4)), np.arange(n_rows) % 3
    truth = np.digitize(X[:, 0] + 0.35 * rng.normal(size=n_rows), [-0.8, 0.8])
    wrong = rng.random(n_rows) < ERROR_RATES[annotators]
    return X, (truth + wrong * rng.integers(1, 3, n_rows)) % 3, truth, annotators


def blobs_with_three_wrong_labels():
    X, truth = make_blobs(150, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    return X, np.r_[(truth[:3] + 1) % 3, truth[3:]], truth


@pytest.mark.parametrize("cleaner", [CLCF("naive_bayes", cv=2), CLCF.as_published()])
def test_scikit_learns_checks_pass(cleaner):
    check_estimator(cleaner, on_skip=None)


def test_the_outnumbered_classes_of_each_cluster_are_suspects_and_a_tie_accuses_neither():
    clusters, y = np.array([0, 0, 0, 0, 1, 1, 1, 1, 1]), np.array([0, 0, 1, 2, 1, 1, 2, 2, 0])
    assert np.flatnonzero(cluster_minorities(clusters, y)).tolist() == [2, 3, 8]


def test_a_suspect_is_noise_only_if_the_filter_disagrees():
    # The clusters are 0–9 and 13–20. The 1 at 9 is nearest to the 1 at 13; the 1 at 1.2 is nearest to the 0 at 1.
    X, y = np.array([0, 1, 1.2, 2, 3, 8.5, 13, 19, 19.5, 20, 21, 22])[:, None], [0, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1, 1]
    cleaner = CLCF.as_published(KNeighborsClassifier(1), n_clusters=2, random_state=0).fit(X, y)
    assert cleaner.reasons_[[0, 2, 5]].tolist() == ["cluster_majority", "cluster_minority", "agrees"]
    assert np.flatnonzero(cleaner.verdicts_ == "relabelled").tolist() == [2]


@pytest.mark.parametrize("name", FILTERS)
def test_each_published_filter_corrects_three_classes(name):
    X, y, truth = blobs_with_three_wrong_labels()
    assert CLCF.as_published(name, random_state=0).fit_resample(X, y)[1].tolist() == truth.tolist()


def test_bayes_rule_weighs_the_label_against_the_evidence():
    # 0.1 · 0.8 against 0.9 · 0.2.
    posteriors = given_labels(np.array([[0.1, 0.9]]), np.array([0]), np.array([0.2]), even_mistakes(2))
    assert posteriors[0] == pytest.approx([8 / 26, 18 / 26])


def test_the_defaults_reject_mostly_wrong_labels_and_find_who_errs():
    X, y, truth, annotators = plant()
    cleaner = CLCF(random_state=0).fit(X, y, annotators=np.array(["a", "b", "c"])[annotators])
    rejected, wrong = cleaner.verdicts_ == "removed", y != truth
    assert wrong[rejected].mean() > 0.75
    assert rejected[wrong].mean() > 0.5
    assert cleaner.annotators_["accuracy"].to_numpy() == pytest.approx(1 - ERROR_RATES, abs=0.08)
    assert set(annotators[cleaner.reasons_ == "weak_annotator"]) == {2}


def test_the_defaults_leave_clean_overlapping_classes_alone_and_repeat_exactly():
    X, _, truth, annotators = plant(240)
    cleaner = CLCF(random_state=0).fit(X, truth, annotators)
    assert np.mean(cleaner.verdicts_ != "kept") < 0.02
    np.testing.assert_array_equal(cleaner.posteriors_, clone(cleaner).fit(X, truth, annotators).posteriors_)


@pytest.mark.parametrize("cleaner", [quick(), CLCF.as_published(action="remove", random_state=0)])
def test_a_trusted_label_is_never_rejected(cleaner):
    X, y, _ = blobs_with_three_wrong_labels()
    cleaner.fit(X, y, trusted=np.arange(150) == 0)
    assert cleaner.verdicts_[:3].tolist() == ["kept", "removed", "removed"]
    assert (cleaner.reasons_[0], cleaner.label_probabilities_[0]) == ("trusted", 1)


@pytest.mark.parametrize("size", [1, 5, 12])
def test_a_class_that_no_feature_explains_is_left_alone(size):
    X, y, _ = blobs_with_three_wrong_labels()
    y[-size:] = 3
    assert (quick().fit_resample(X, y)[1] == 3).sum() == size
    assert 3 not in CLCF.as_published(random_state=0).fit_resample(X, y)[1]


def test_no_class_loses_more_than_half():
    X, truth = make_blobs([100, 100, 10], centers=[[0, 0], [10, 0], [0, 10]], shuffle=False, random_state=0)
    y = np.where(np.arange(210) % 100 >= 92, 2, truth)  # 16 wrong labels join 10 right ones.
    cleaner = quick().fit(X, y)
    assert np.sum(cleaner.verdicts_ == "removed") == 13
    assert "rare_class" in cleaner.reasons_


def test_strays_inside_classes_that_lie_apart_are_found_without_annotators():
    X, truth = make_blobs(200, centers=[[0, 0], [8, 0]], random_state=0)
    wrong = np.arange(200) < 40
    assert (CLCF(random_state=0).fit(X, truth ^ wrong).verdicts_ == "removed").tolist() == wrong.tolist()


def test_a_frame_keeps_its_index_and_unlabelled_rows_pass_through():
    X, codes, truth = blobs_with_three_wrong_labels()
    names, index = np.array(["H", "F", "L"], dtype=object), np.arange(150) + 1000
    frame, y = pd.DataFrame(X, index), pd.Series(np.where(index < 1120, names[codes], -1), index)
    kept_frame, kept = quick().fit_resample(frame, y)
    pd.testing.assert_frame_equal(kept_frame, frame[3:])
    pd.testing.assert_series_equal(kept, y[3:])
    cleaner = quick(action="relabel")
    assert cleaner.fit_resample(frame, y)[1].tolist() == [*names[truth[:120]], *[-1] * 30]
    assert (cleaner.verdicts_[-1], cleaner.reasons_[-1]) == ("", "unlabelled")
    assert y.iloc[0] == names[codes[0]]


def test_copies_of_a_wrong_label_cannot_vouch_for_each_other_within_a_group():
    X, y, _ = blobs_with_three_wrong_labels()
    groups = np.r_[np.repeat(np.arange(3), 4), np.arange(3, 150)]
    cleaner = CLCF(KNeighborsClassifier(3), random_state=0)
    assert set(cleaner.fit(X[groups], y[groups]).verdicts_[:12]) == {"kept"}
    assert set(cleaner.fit(X[groups], y[groups], groups=groups).verdicts_[:12]) == {"removed"}


def test_a_mistake_that_nobody_makes_is_not_proposed():
    X, y, _, annotators = plant()
    to_neighbours = [[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]]
    assert np.abs(quick().fit(X, y, annotators).proposed_labels_ - y).max() == 2
    assert np.abs(quick(mistakes=to_neighbours).fit(X, y, annotators).proposed_labels_ - y).max() == 1


@pytest.mark.parametrize("y", [[-1, -1, -1], [0, 0, -1], [0, 1, -1], [0, 1, 2]])
def test_too_few_labels_to_judge_are_kept(y):
    assert CLCF(random_state=0).fit_resample([[0], [1], [2]], y)[1].tolist() == y


def test_a_missing_annotator_has_a_record_too():
    X, y, _ = blobs_with_three_wrong_labels()
    assert quick().fit(X, y, ["a", None, None] * 50).annotators_["labels"].tolist() == [50, 100]


@pytest.mark.parametrize(
    "setting", [{"action": "x"}, {"filter": "x"}, {"threshold": 2}, {"n_clusters": 0}, {"mistakes": np.eye(2)}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        quick().set_params(**setting).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
