"""Six usual classifiers on the indicators as read, for plants that come with no reference figures."""

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC

from cellwatch.model.examples import state_codes
from cellwatch.model.learning import with_unlabelled
from cellwatch.plant.indicators import INDICATOR_NAMES
from models.nightly.plants import KEY, Plant


def scores(plant: Plant) -> pd.Series:
    prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(plant.earlier[INDICATOR_NAMES])
    parts = plant.labels[KEY].merge(plant.earlier), plant.earlier.sample(2000, random_state=0), plant.readings
    X, unlabelled, every = (prepare.transform(part[INDICATOR_NAMES]) for part in parts)
    y = state_codes(plant.labels["label"])
    np.random.seed(0)  # cleanlab draws from the global generator
    fitted = {
        "forest": _forest().fit(X, y),
        "svm": SVC().fit(X, y),
        "logistic": LogisticRegression().fit(X, y),
        "boosting": HistGradientBoostingClassifier(random_state=0).fit(X, y),
        "self_training": SelfTrainingClassifier(_forest()).fit(*with_unlabelled(X, y, unlabelled)),
        "cleanlab": CleanLearning(_forest(), seed=0, find_label_issues_kwargs={"n_jobs": 1}).fit(X, y),
    }
    return pd.Series({name: plant.macro_f1(peer.predict(every[plant.test_rows])) for name, peer in fitted.items()})


def _forest() -> RandomForestClassifier:
    return RandomForestClassifier(random_state=0)
