"""Compares methods on a plant's own labels, forward in time: each label is foretold from what came before it."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from cellwatch.learn import CLCF, SSNEL
from cellwatch.model.deciding import decided
from cellwatch.model.examples import Examples, Gatherer, require_enough, state_codes
from cellwatch.model.features import NOW, RECENT
from cellwatch.model.figures import agreement_figures, macro_f1
from cellwatch.model.learning import UNLABELLED_ROWS, Method, fit_pipeline, with_unlabelled
from cellwatch.model.needs import LABELS_PER_STATE
from cellwatch.plant.indicators import INDICATOR_NAMES

# From what was known, the descriptions of later readings and a seed, to those readings' state codes.
Foreteller = Callable[[Examples, np.ndarray, int], np.ndarray]

FIRST_SHARE = 0.4  # of the labels, which only ever teach
PERIODS = 3
_LEAST_TESTED = 15
_TEMPERATURE = INDICATOR_NAMES.index("temperature")


class TooShortToBacktest(Exception):
    def __str__(self) -> str:
        return (
            f"A backtest needs {LABELS_PER_STATE} labels of each state to learn from, "
            f"and {_LEAST_TESTED} labels of later readings to test on."
        )


def backtest(histories: Iterable[pd.DataFrame], labels: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
    """One row per method: `macro_f1` between `lower` and `upper` (95%), `accuracy`, and the `labels` tested."""
    cuts = _cuts(labels)
    *known, whole = _known_at(cuts, histories, labels, seed)
    times = whole.labels["time"]
    later = [whole.past[times.between(start, end, "right")] for start, end in pairwise(cuts)]
    tested = whole.seen_through(whole.sample.views())[(times > cuts[0]).to_numpy()]
    rows = []
    with threadpool_limits(1):
        for name, method in _methods(known[0]).items():
            foretold = np.concatenate([method(*period, seed) for period in zip(known, later, strict=True)])
            rows.append(_row(name, agreement_figures(tested, foretold, seed)))
    return pd.DataFrame(rows)


def _cuts(labels: pd.DataFrame) -> list[pd.Timestamp]:
    """The ends of the first teaching period and of each tested one."""
    require_enough(labels)
    enough_from = labels.sort_values("time").groupby("label")["time"].nth(LABELS_PER_STATE - 1).max()
    start = max(enough_from, labels["time"].quantile(FIRST_SHARE, "lower"))
    later = labels["time"][labels["time"] > start]
    if len(later) < _LEAST_TESTED:
        raise TooShortToBacktest
    return sorted({start, *later.quantile(np.arange(1, PERIODS + 1) / PERIODS, "lower")})


def _known_at(
    cuts: list[pd.Timestamp], histories: Iterable[pd.DataFrame], labels: pd.DataFrame, seed: int
) -> list[Examples]:
    gatherers = {cut: Gatherer(labels[labels["time"] <= cut], seed) for cut in cuts}
    for chunk in histories:
        for cut, gatherer in gatherers.items():
            gatherer.add(chunk[chunk["time"] <= cut])
    return [gatherer.examples() for gatherer in gatherers.values()]


def _methods(first: Examples) -> dict[str, Foreteller]:
    methods: dict[str, Foreteller] = {
        "default": partial(_nightly, "ssnel"),
        "as published": _as_published,
        "flexcon-ce": partial(_nightly, "flexcon-ce"),
        "forest": _forest,
    }
    measured = not np.isnan(first.past[:, RECENT, _TEMPERATURE]).all()
    return methods | {"temperature rule": _temperature_rule} if measured else methods


def _row(name: str, found: dict[str, Any]) -> dict[str, Any]:
    lower, upper = found["macro_f1_interval"]
    row = {"method": name, "macro_f1": found["macro_f1"], "lower": lower, "upper": upper}
    return row | {"accuracy": found["accuracy"], "labels": found["labels"]}


def _nightly(method: Method, known: Examples, later: np.ndarray, seed: int) -> np.ndarray:
    views = known.sample.views()
    unlabelled = views(known.sample.past[:UNLABELLED_ROWS])
    learner = fit_pipeline(known.seen_through(views), unlabelled, method, seed).learner
    return decided(learner.predict_proba(views(later)), learner.predict_proba(unlabelled))


def _as_published(known: Examples, later: np.ndarray, seed: int) -> np.ndarray:
    """The papers' settings on the latest values, with the unlabelled rows bounded so that it ends."""
    measured = known.sample.views().known
    earlier, unlabelled, later = (past[:, NOW, measured] for past in (known.past, known.sample.past, later))
    X, y = CLCF.as_published(random_state=seed).fit_resample(earlier, state_codes(known.labels["label"]))
    if len(set(y)) == 1:  # it can clean away every class but one
        return np.full(len(later), y[0])
    ensemble = SSNEL.as_published(random_state=seed)
    return ensemble.fit(*with_unlabelled(X, y, unlabelled[:UNLABELLED_ROWS])).predict(later)


def _forest(known: Examples, later: np.ndarray, seed: int) -> np.ndarray:
    forest = make_pipeline(SimpleImputer(keep_empty_features=True), RandomForestClassifier(random_state=seed))
    return forest.fit(known.past[:, NOW], state_codes(known.labels["label"])).predict(later[:, NOW])


def _temperature_rule(known: Examples, later: np.ndarray, _seed: int) -> np.ndarray:
    """The two limits on smoothed temperature, with H at either end, that fit the earlier labels best."""
    temperatures, given = known.past[:, RECENT, _TEMPERATURE], state_codes(known.labels["label"])
    limits = np.nanquantile(temperatures, np.linspace(0.025, 0.975, 39))
    rules = [(low, high, hot) for low in limits for high in limits[limits >= low] for hot in (0, 2)]
    confusions = np.array([np.bincount(3 * given + _by_rule(temperatures, *rule), minlength=9) for rule in rules])
    return _by_rule(later[:, RECENT, _TEMPERATURE], *rules[macro_f1(confusions.reshape(-1, 3, 3)).argmax()])


def _by_rule(temperatures: np.ndarray, low: float, high: float, hot: int) -> np.ndarray:
    return np.select([temperatures > high, temperatures < low], [hot, 2 - hot], 1)
