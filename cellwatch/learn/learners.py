"""The learners that SSNEL and CLCF use unless they are given others."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cellwatch.learn.committee import SURVEY, Learners
from cellwatch.learn.kernel import StretchedKernel
from cellwatch.learn.mars import MARSClassifier
from cellwatch.learn.surveys import GraphMap, MixtureMap, RankMap


def published_learners() -> Learners:
    return [("mars", MARSClassifier(max_degree=2)), ("adaboost", AdaBoostClassifier())]


def filter_learners() -> Learners:
    """Quick learners that err in unlike ways."""
    return [
        ("forest", RandomForestClassifier(25, max_features=0.5, min_samples_leaf=4)),
        ("svm", SVC()),
        ("logistic", LogisticRegression(C=0.1)),
        ("naive_bayes", GaussianNB(var_smoothing=0.1)),
        ("kernel", StretchedKernel()),
        ("mixtures", _ridge_on(MixtureMap())),
    ]


def default_learners() -> Learners:
    tree = DecisionTreeClassifier(max_depth=3, max_features=0.3)
    return [
        ("mars", MARSClassifier(max_degree=1)),
        ("adaboost", AdaBoostClassifier(tree, n_estimators=20, learning_rate=0.5)),
        ("extra_trees", ExtraTreesClassifier(40, max_features=0.5, min_samples_leaf=2)),
        ("tight_svm", SVC(C=10)),
        ("graph", _ridge_on(GraphMap())),
        ("ranks", _ridge_on(RankMap())),
        *filter_learners(),
    ]


def _ridge_on(survey: BaseEstimator) -> Pipeline:
    return Pipeline([(SURVEY, survey), ("ridge", RidgeClassifierCV(np.logspace(-3, 2, 11)))])
