import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from cellwatch.learn.flexcon import FlexConC, FlexConCE
from cellwatch.learn.flexcon_ensembles import ENSEMBLES

X, TRUTH = load_iris(return_X_y=True)
Y = np.where(np.arange(150) % 5 == 0, TRUTH, -1)
both = pytest.mark.parametrize("FlexCon", [FlexConC, FlexConCE])


def overlapping_classes(seed=0):
    """500 rows, 40 of them labelled, of 60/40 classes whose means are 0.7 standard deviations apart."""
    truth = (np.arange(500) % 5 < 2).astype(int)
    X = np.random.default_rng(seed).normal(size=(500, 4)) + np.outer(truth, [0.7, 0, 0, 0])
    return X, np.where(np.arange(500) < 40, truth, -1)


class Says(ClassifierMixin, BaseEstimator):
    def __init__(self, label=0):
        self.label = label

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.label)


@parametrize_with_checks(
    [FlexConC(), FlexConCE(ENSEMBLES["tree"][:2])],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 marks an unlabelled row"},
)
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "model",
    [FlexConC.as_published(name, v) for name in ("naive_bayes", "tree", "knn") for v in ("c1v", "c1s", "c2")]
    + [FlexConCE.as_published(name) for name in ENSEMBLES],
    ids=repr,
)
def test_each_published_method_labels_every_row_and_mostly_rightly(model):
    model.set_params(random_state=0).fit(X, Y)
    assert model.stop_reason_ == "no_unlabelled_rows"
    assert (model.transduction_ == TRUTH).mean() > 0.85
    assert (model.transduction_[::5] == Y[::5]).all()
    assert np.bincount(model.labelled_in_round_).tolist() == [30] + [r.n_labelled for r in model.rounds_]


def test_the_ensembles_have_the_published_sizes_and_no_two_members_alike():
    sizes = {name: len(set(map(repr, members))) for name, members in ENSEMBLES.items()}
    assert sizes == {"naive_bayes": 9, "tree": 10, "knn": 10, "heterogeneous": 29}


def test_an_ensembles_confidence_is_its_share_of_votes():
    model = FlexConCE([Says(2), Says(0), Says(2), Says(2)]).fit(X, TRUTH)
    assert model.predict_proba(X[:1]).tolist() == [[0.25, 0, 0.75]]


def test_the_threshold_drops_when_no_row_passes():
    model = FlexConCE.as_published([Says(2), Says(0), Says(2), Says(2)]).fit(X, Y)
    assert model.rounds_ == [(0.75, 120, None)]


def test_the_baseline_is_cross_validated_so_a_tree_cannot_score_one_on_noise():
    noise = np.random.default_rng(0).normal(size=(200, 3))
    assert FlexConC("tree", random_state=0).fit(noise, np.arange(200) % 2).baseline_accuracy_ < 0.65


def test_copies_of_a_row_in_one_group_do_not_flatter_the_baseline():
    groups = np.arange(300) // 3
    noise, y = np.random.default_rng(0).normal(size=(100, 3))[groups], groups % 2
    assert FlexConC("tree", random_state=0).fit(noise, y).baseline_accuracy_ > 0.9
    assert FlexConC("tree", random_state=0).fit(noise, y, groups=groups).baseline_accuracy_ < 0.65


def test_a_rounds_accuracy_is_that_of_its_pseudo_labels_alone_on_the_given_rows():
    model = FlexConC.as_published(LogisticRegression(), threshold=0.6, max_rounds=2, random_state=0).fit(X, Y)
    Z, first = (X - X.mean(axis=0)) / X.std(axis=0), model.labelled_in_round_ == 1
    expected = LogisticRegression().fit(Z[first], model.transduction_[first]).score(Z[::5], Y[::5])
    assert model.rounds_[0].accuracy == pytest.approx(expected)


def test_the_threshold_falls_after_pseudo_labels_that_beat_the_baseline():
    X, truth = make_blobs(300, centers=[[0, 0], [3, 0]], random_state=0)
    y = np.where(np.arange(300) < 12, truth, -1)
    model = FlexConC.as_published(LogisticRegression(), threshold=0.7, tolerance=0, random_state=0).fit(X, y)
    assert model.rounds_[0].accuracy >= model.baseline_accuracy_
    assert [r.threshold for r in model.rounds_[:2]] == [0.7, 0.65]


def test_unlabelled_rows_help_where_classes_are_clusters():
    X, truth = make_blobs(600, n_features=20, centers=[[0] * 20, [1] * 20], random_state=0)
    y = np.where(np.arange(600) < 10, truth, -1)
    supervised = FlexConC("naive_bayes", max_rounds=0).fit(X[:400], y[:400]).score(X[400:], truth[400:])
    assert FlexConC("naive_bayes", random_state=0).fit(X[:400], y[:400]).score(X[400:], truth[400:]) > supervised + 0.1


@both
def test_rounds_are_bounded(FlexCon):
    model = FlexCon(max_rounds=2, random_state=0).fit(*overlapping_classes())
    assert (len(model.rounds_), model.stop_reason_) == (2, "max_rounds")
    assert ((model.transduction_ == -1) == (model.labelled_in_round_ == -1)).all()


@both
@pytest.mark.parametrize("seed", range(3))
def test_overlapping_classes_do_not_collapse_into_one(FlexCon, seed):
    X, y = overlapping_classes(seed)
    assert 0.28 < FlexCon(random_state=0).fit(X, y).predict(X).mean() < 0.5


def test_without_class_shares_they_can_collapse():
    cases = [overlapping_classes(seed) for seed in range(3)]
    assert min(FlexConC.as_published(random_state=0).fit(X, y).predict(X).mean() for X, y in cases) < 0.15


@both
def test_it_takes_a_frame_with_gaps_and_string_labels(FlexCon):
    frame = pd.DataFrame(X, columns=list("abcd")).mask(np.eye(150, 4, dtype=bool))
    names = pd.Series(TRUTH).map({0: "H", 1: "F", 2: "L"}).astype(object)
    y = names.where(Y >= 0, -1)
    model = FlexCon(random_state=0).fit(frame, y)
    assert model.classes_.tolist() == ["F", "H", "L"]
    assert model.score(frame, names) > 0.8
    assert model.score(frame, y) == model.score(frame[::5], names[::5])
    assert (y == -1).sum() == 120


@both
def test_real_classes_of_minus_one_and_one_are_refused(FlexCon):
    with pytest.raises(ValueError, match="-1 marks an unlabelled row"):
        FlexCon().fit(X, np.where(TRUTH == 0, -1, 1))


@pytest.mark.parametrize("model", [FlexConC("naive_bayes"), FlexConC("knn"), FlexConCE("heterogeneous")], ids=repr)
def test_one_label_per_class_and_a_far_row_give_probabilities(model):
    model.set_params(max_rounds=3, random_state=0).fit(X, np.where(np.arange(150) % 50 == 0, TRUTH, -1))
    assert model.predict_proba([[1e200, -1e200, 0, 0]]).sum() == pytest.approx(1)


def test_one_seed_gives_one_model():
    X, y = overlapping_classes()
    first, again, other = (FlexConCE(max_rounds=2, random_state=s).fit(X, y).predict_proba(X) for s in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


def test_it_works_in_a_pipeline_under_a_search():
    pipeline = make_pipeline(MinMaxScaler(), FlexConC(LogisticRegression(), max_rounds=3, random_state=0))
    search = GridSearchCV(pipeline, {"flexconc__estimator__C": [1e-6, 10]}, cv=KFold(3, shuffle=True, random_state=0))
    assert search.fit(X, Y).best_params_ == {"flexconc__estimator__C": 10}
    assert search.best_score_ > 0.85


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FlexConC("forest"), "naive_bayes, tree, knn"),
        (FlexConC(SVC()), "predict_proba"),
        (FlexConC(variant="c3"), "c1v, c1s, c2"),
        (FlexConC(threshold=0), "threshold"),
        (FlexConCE([]), "at least one"),
        (FlexConCE(max_rounds=-1), "max_rounds"),
    ],
)
def test_a_bad_setting_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
