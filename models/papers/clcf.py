"""CLCF's protocol: the accuracy of an RBF SVM in tenfold cross-validation, after cleaning, scored in two ways.

"paper" cleans the whole table first, test labels included. "untouched" cleans each training fold alone.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel
from sklearn.svm import SVC

from cellwatch.learn import CLCF
from cellwatch.learn.clcf import FILTERS
from cellwatch.learn.committee import Rows, fit_learner
from cellwatch.learn.features import Standardiser
from models.papers.ranks import against
from models.tables import Table, load_tables, markdown, named_tables, stratified_folds

PAPERS_TABLES = ("pima", "wisconsin", "heart", "ionosphere")
FOLDS = 10
RUNS = 10


def measure(folder: Path) -> Iterator[dict]:
    for table in named_tables(folder, PAPERS_TABLES, max_rows=800):
        yield from ({"study": "filters", "table": table.name} | row for row in _scores(table, list(FILTERS), RUNS))
    for table in load_tables(folder, max_rows=600):
        yield from ({"study": "tables", "table": table.name} | row for row in _scores(table, ["svm"], runs=1))


def _scores(table: Table, filters: Sequence[str], runs: int) -> Iterator[dict]:
    rows = Rows(table.X, table.y, np.ones(len(table.y)))
    for run in range(runs):
        for method, cleaned, facts in _cleanings(rows, filters, run):
            folds = stratified_folds(cleaned.y, FOLDS, run)
            accuracy = np.mean([_accuracy(cleaned[train], cleaned[test]) for train, test in folds])
            yield {"scoring": "paper", "method": method, "run": run, "accuracy": accuracy, **facts}
    for fold, (train, test) in enumerate(stratified_folds(rows.y, FOLDS)):
        for method, cleaned, _ in _cleanings(rows[train], filters, fold):
            yield {"scoring": "untouched", "method": method, "run": fold, "accuracy": _accuracy(cleaned, rows[test])}


def _cleanings(rows: Rows, filters: Sequence[str], seed: int) -> Iterator[tuple[str, Rows, dict]]:
    """Both actions reject the same rows, so one fit serves the two."""
    yield "none", rows, {}
    for name in filters:
        labels = CLCF.as_published(name, action="relabel", random_state=seed).fit_resample(rows.X, rows.y)[1]
        facts = {"rejected": 100 * np.mean(labels != rows.y), "classes_lost": len(np.setdiff1d(rows.y, labels))}
        yield f"{name}, remove", rows[labels == rows.y], facts
        yield f"{name}, relabel", Rows(rows.X, labels, rows.weights), facts


def _accuracy(train: Rows, test: Rows) -> float:
    standardise = Standardiser.fit(train.X)
    svm = fit_learner(SVC(), Rows(standardise(train.X), train.y, train.weights))
    return 100 * np.mean(svm.predict(standardise(test.X)) == test.y)


def report(scores: pd.DataFrame, out: Path) -> Iterator[str]:
    filters, tables = scores.query("study == 'filters'"), scores.query("study == 'tables'")
    for scoring, rows in filters.groupby("scoring"):
        yield f"Accuracy, %, scoring: {scoring}"
        yield markdown(rows.pivot_table("accuracy", "method", "table", sort=False))
        yield markdown(pd.DataFrame(map(_best_against_none, rows.groupby("table"))).set_index("table"))
    yield "Labels rejected, %"
    yield markdown(filters.pivot_table("rejected", "method", "table").filter(like="remove", axis=0))
    for scoring, rows in tables.groupby("scoring"):
        accuracies = rows.pivot_table("accuracy", "table", "method", sort=False)
        yield f"Accuracy, %, on all tables, scoring: {scoring}"
        yield markdown(accuracies.mean().to_frame("accuracy").join(against(accuracies, "none")).fillna(""))
    damage = tables.groupby("table")[["rejected", "classes_lost"]].mean()
    erased = (damage["classes_lost"] > 0).sum()
    yield f"It rejected {damage['rejected'].mean():.1f}% of labels, and erased a class in {erased} tables."


def _best_against_none(group: tuple[str, pd.DataFrame]) -> dict:
    """The paper's paired t-test."""
    table, rows = group
    runs = rows.pivot_table("accuracy", "run", "method")
    best = runs.drop(columns="none").mean().idxmax()
    gain, p = (runs[best] - runs["none"]).mean(), ttest_rel(runs[best], runs["none"]).pvalue
    return {"table": table, "best": best, "gain": gain, "p": f"{p:.2g}"}
