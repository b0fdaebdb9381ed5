"""SSNEL's protocol: 1 to 4 unlabelled rows per labelled one, and the sweep over s and η."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sslearn.wrapper import CoForest, CoTraining

from cellwatch.learn import SSNEL, MARSClassifier
from cellwatch.learn.committee import Rows, fit_learner
from models.papers.ranks import against
from models.tables import Table, hide_labels, load_tables, markdown, named_tables, stratified_folds

PAPERS_TABLES = ("wine", "glass", "yeast", "german")
RATIOS = (1, 2, 3, 4)
MAIN_RATIO = 3
SWEEP = {"batch_size": (50, 70, 90, 110, 130, 150), "eta": (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)}

Fit = Callable[[np.ndarray, np.ndarray], BaseEstimator]


def _supervised(learner: BaseEstimator, X: np.ndarray, y: np.ndarray) -> BaseEstimator:
    return fit_learner(learner, Rows(X, y, np.ones(len(y)))[y >= 0])


def _co_training(X: np.ndarray, y: np.ndarray) -> BaseEstimator:
    """The tables have no natural views, so the columns are dealt into two."""
    columns = list(range(X.shape[1]))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Poolsize")  # small tables have fewer rows than its pool
        return CoTraining(random_state=0).fit(X, y, features=[columns[::2], columns[1::2] or columns])


def _ssnel(X: np.ndarray, y: np.ndarray, **changes: float) -> BaseEstimator:
    return SSNEL.as_published(random_state=0, **changes).fit(X, y)


METHODS: dict[str, Fit] = {
    "SSNEL": _ssnel,
    "SSNEL, no rounds": partial(_ssnel, max_rounds=0),
    "MARS": partial(_supervised, MARSClassifier()),
    "AdaBoost": partial(_supervised, AdaBoostClassifier(random_state=0)),
    "co-training": _co_training,
    "CoForest": lambda X, y: CoForest(random_state=0).fit(X, y),
    "forest": partial(_supervised, RandomForestClassifier(random_state=0)),
}


def measure(folder: Path) -> Iterator[dict]:
    for table in named_tables(folder, PAPERS_TABLES, max_rows=1500):
        for ratio in RATIOS:
            yield from _errors("ratios", table, ratio, METHODS, n_folds=5)
    for table in load_tables(folder, max_rows=750):
        yield from _errors("tables", table, MAIN_RATIO, METHODS, n_folds=3)
    [table] = named_tables(folder, ["german"], max_rows=1500)
    for parameter, values in SWEEP.items():
        settings = {str(value): partial(_ssnel, **{parameter: value}) for value in values}
        yield from _errors(parameter, table, MAIN_RATIO, settings, n_folds=5)


def _errors(study: str, table: Table, ratio: int, methods: dict[str, Fit], n_folds: int) -> Iterator[dict]:
    for fold, (train, test) in enumerate(stratified_folds(table.y, n_folds)):
        given = hide_labels(table.y[train], 1 / (1 + ratio), np.random.default_rng([ratio, fold]))
        for method, fit in methods.items():
            error = 100 * np.mean(fit(table.X[train], given).predict(table.X[test]) != table.y[test])
            yield {"study": study, "table": table.name, "ratio": ratio, "fold": fold, "method": method, "error": error}


def report(scores: pd.DataFrame, out: Path) -> Iterator[str]:
    studies = dict(list(scores.groupby("study")))
    yield "Test error, %, on the paper's tables, by unlabelled rows per labelled one"
    yield markdown(studies["ratios"].pivot_table("error", "method", "ratio", sort=False))
    yield f"The same at {MAIN_RATIO} to 1, by table"
    main = studies["ratios"].query("ratio == @MAIN_RATIO")
    yield markdown(main.pivot_table("error", "method", "table", sort=False))
    yield f"On all tables, at {MAIN_RATIO} to 1"
    errors = studies["tables"].pivot_table("error", "table", "method", sort=False)
    yield markdown(errors.mean().to_frame("error").join(against(-errors, "SSNEL")).fillna(""))
    for parameter in SWEEP:
        yield f"Test error, %, by {parameter}, on {studies[parameter]['table'].iloc[0]}"
        yield markdown(studies[parameter].groupby("method", sort=False)["error"].agg(["mean", "sem"]))
