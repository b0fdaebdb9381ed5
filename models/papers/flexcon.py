"""FlexCon's protocol: 5% to 25% of the training rows labelled, then the Friedman test over the tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

from cellwatch.learn import FlexConC, FlexConCE
from models.papers.ranks import against, critical_difference, draw_diagram, friedman, mean_ranks
from models.tables import hide_labels, load_tables, markdown, stratified_choice

PERCENTS = (5, 10, 15, 20, 25)
MAX_ROWS = 1500
MAX_TRAINING_ROWS = 500
LEARNERS = {"NB": "naive_bayes", "tree": "tree", "k-NN": "knn"}
VARIANTS = {"C1(v)": "c1v", "C1(s)": "c1s", "C2": "c2"}

PUBLISHED = {
    **{f"{v} {name}": FlexConC.as_published(LEARNERS[name], VARIANTS[v]) for name in LEARNERS for v in VARIANTS},
    **{f"CE(Hom) {name}": FlexConCE.as_published(learner) for name, learner in LEARNERS.items()},
    "CE(Het)": FlexConCE.as_published("heterogeneous"),
}
OTHERS = {
    **{f"{name}, no rounds": FlexConC(learner, max_rounds=0) for name, learner in LEARNERS.items()},
    "CE(Hom) tree, no rounds": FlexConCE("tree", max_rounds=0),
    "CE(Het), no rounds": FlexConCE("heterogeneous", max_rounds=0),
    "C1(s) k-NN, class shares kept": FlexConC("knn", "c1s"),
    "CE(Hom) tree, class shares kept": FlexConCE("tree"),
}


def measure(folder: Path) -> Iterator[dict]:
    for name, X, y in load_tables(folder, MAX_ROWS):
        for percent in PERCENTS:
            rng = np.random.default_rng(percent)
            train = stratified_choice(y, min(2 / 3, MAX_TRAINING_ROWS / len(y)), rng)
            given = hide_labels(y[train], percent / 100, rng)
            for method, model in (PUBLISHED | OTHERS).items():
                fitted = clone(model).set_params(random_state=percent).fit(X[train], given)
                accuracy = 100 * fitted.score(X[~train], y[~train])
                yield {"table": name, "percent": percent, "method": method, "accuracy": accuracy}


def report(scores: pd.DataFrame, out: Path) -> Iterator[str]:
    by_table = scores.pivot_table("accuracy", "table", "method", sort=False)
    by_percent = scores.pivot_table("accuracy", "method", "percent", sort=False)
    published = by_table[list(PUBLISHED)]
    ranks, difference = mean_ranks(published), critical_difference(*published.shape)
    summary = by_percent.assign(mean=by_table.mean(), rank=ranks).join(against(by_table, "CE(Hom) tree"))
    yield "Test accuracy, %, by the share of training rows labelled"
    yield markdown(summary.fillna(""))
    statistic, p = friedman(published)
    yield f"Friedman χ² = {statistic:.1f}, p = {p:.2g}. Nemenyi's critical difference at 5% is {difference:.2f} ranks."
    draw_diagram(ranks, difference, out / "flexcon.svg")
