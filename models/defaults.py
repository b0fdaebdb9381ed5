"""`CLCF()` then `SSNEL()` against their peers on a folder of tables: python -m models.defaults FOLDER"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from cellwatch.learn import CLCF, SSNEL
from cellwatch.learn.learners import default_learners
from cellwatch.learn.ssnel import CO_TRAINERS
from models.tables import Table, hide_labels, load_tables, stratified_choice

MAX_ROWS, HELD_OUT, LABELLED = 2000, 0.3, 0.25
WRONG_SHARES = (0.0, 0.2)
OURS = "CLCF then SSNEL"


class Task(NamedTuple):
    X: np.ndarray
    y: np.ndarray  # as given: mostly -1, and partly wrong
    wrong: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    seed: int

    @property
    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X[self.y >= 0], self.y[self.y >= 0]

    def error(self, model: BaseEstimator) -> float:
        return float(np.mean(model.predict(self.X_test) != self.y_test))


def draw_task(table: Table, wrong_share: float, seed: int) -> Task:
    """Every method gets the same standardised rows. A wrong label is any other class, with equal chance."""
    rng, classes = np.random.default_rng(seed), np.unique(table.y, return_inverse=True)[1]
    test = stratified_choice(classes, HELD_OUT, rng)
    y, n_classes = hide_labels(classes[~test], LABELLED, rng), classes.max() + 1
    spoilt = rng.choice(np.flatnonzero(y >= 0), round(wrong_share * np.sum(y >= 0)), replace=False)
    y[spoilt] = (y[spoilt] + rng.integers(1, n_classes, len(spoilt))) % n_classes
    X = StandardScaler().fit(table.X[~test]).transform(table.X)
    return Task(X[~test], y, np.isin(np.arange(len(y)), spoilt), X[test], classes[test], seed)


def forest(task: Task) -> float:
    return task.error(RandomForestClassifier(random_state=task.seed).fit(*task.labelled))


def svm(task: Task) -> float:
    return task.error(SVC().fit(*task.labelled))


def self_training_forest(task: Task) -> float:
    return task.error(SelfTrainingClassifier(RandomForestClassifier(random_state=task.seed)).fit(task.X, task.y))


def self_training_svm(task: Task) -> float:
    calibrated = CalibratedClassifierCV(SVC(), cv=KFold(3, shuffle=True, random_state=task.seed), ensemble=False)
    try:
        return task.error(SelfTrainingClassifier(calibrated).fit(task.X, task.y))
    except ValueError:  # A fold lacks a class.
        return svm(task)


def cleanlab(task: Task) -> float:
    X, y = task.labelled
    classes, codes = np.unique(y, return_inverse=True)
    learner = RandomForestClassifier(random_state=task.seed)
    model = CleanLearning(learner, seed=task.seed, find_label_issues_kwargs={"n_jobs": 1}).fit(X, codes)
    return float(np.mean(classes[model.predict(task.X_test)] != task.y_test))


PEERS: dict[str, Callable[[Task], float]] = {
    "forest": forest,
    "SVM": svm,
    "self-training, forest": self_training_forest,
    "self-training, SVM": self_training_svm,
    "cleanlab, forest": cleanlab,
}


def ours(task: Task, leave_out: bool) -> dict[str, float]:
    started, cleaner = time.process_time(), CLCF(random_state=task.seed)
    cleaned = cleaner.fit_resample(task.X, task.y)
    model = SSNEL(random_state=task.seed).fit(*cleaned)
    rejected = cleaner.verdicts_ == "removed"
    figures = {
        "CPU seconds": time.process_time() - started,
        OURS: task.error(model),
        "rounds kept": sum(each.accepted for each in model.rounds_),
        "labels rejected": rejected[task.y >= 0].mean(),
        "rejected that are wrong": task.wrong[rejected].mean() if rejected.any() else np.nan,
        "wrong that are rejected": rejected[task.wrong].mean() if task.wrong.any() else np.nan,
    }
    return figures | (without_each_stage(task, cleaned, figures) if leave_out else {})


def without_each_stage(task: Task, cleaned: tuple, figures: dict[str, float]) -> dict[str, float]:
    """A stage that changed nothing is not left out again: under one seed the result would be the same."""

    def error(rows: tuple, **settings: object) -> float:
        return task.error(SSNEL(random_state=task.seed, **settings).fit(*rows))

    pair = [(name, learner) for name, learner in default_learners() if name in CO_TRAINERS]
    return {
        "without cleaning": error((task.X, task.y)) if figures["labels rejected"] else figures[OURS],
        "without rounds": error(cleaned, max_rounds=0) if figures["rounds kept"] else figures[OURS],
        "without rounds, equal weights": error(cleaned, max_rounds=0, weighting="equal"),
        "without rounds, MARS and AdaBoost only": error(cleaned, max_rounds=0, learners=pair),
    }


def measure(folder: Path, seeds: list[int], leave_out: bool) -> pd.DataFrame:
    results = {}
    for seed in seeds:
        for table in load_tables(folder, MAX_ROWS, seed):
            print(f"seed {seed}: {table.name}", file=sys.stderr)
            for share in WRONG_SHARES:
                task = draw_task(table, share, seed)
                results[share, table.name, seed] = {name: peer(task) for name, peer in PEERS.items()}
                results[share, table.name, seed] |= ours(task, leave_out)
    return pd.DataFrame(results).T.rename_axis(["wrong", "table", "seed"])


def report(results: pd.DataFrame) -> None:
    print(results.groupby("wrong").mean().T.round(4).to_string())
    for share, runs in results.groupby("wrong"):
        tables = runs.groupby("table").mean()
        best = tables[list(PEERS)].mean().idxmin()
        gains = (tables[best] - tables[OURS]) / tables[best].mean()
        print(
            f"{share:.0%} wrong: {gains.mean():.1%} below {best} (standard error over tables {gains.sem():.1%}), "
            f"and better on {(gains > 0).sum()} of {len(gains)} tables"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files with numeric features and the class last")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--leave-out", action="store_true", help="also run without each stage")
    parser.add_argument("--out", type=Path, help="a CSV file for every run's figures")
    arguments = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        results = measure(arguments.folder, arguments.seeds, arguments.leave_out)
    if arguments.out:
        results.to_csv(arguments.out)
    report(results)


if __name__ == "__main__":
    main()
