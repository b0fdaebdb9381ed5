"""The learners that SSNEL and CLCF use unless they are given others."""

from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cellwatch.learn.committee import Learners
from cellwatch.learn.mars import MARSClassifier


def published_learners() -> Learners:
    return [("mars", MARSClassifier(max_degree=2)), ("adaboost", AdaBoostClassifier())]


def filter_learners() -> Learners:
    return [
        ("trees", ExtraTreesClassifier(60, max_features=0.5, min_samples_leaf=2)),
        ("svm", SVC()),
        ("logistic", LogisticRegression(C=0.5)),
    ]


def default_learners() -> Learners:
    boosted = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=3, max_features=0.5), n_estimators=30, learning_rate=0.5
    )
    return [("mars", MARSClassifier(max_degree=1)), ("adaboost", boosted), *filter_learners()]
