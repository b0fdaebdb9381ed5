"""Compares methods on a plant's own labels, forward in time: each label is foretold from earlier ones only."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from cellwatch.learn import CLCF, SSNEL
from cellwatch.model.examples import Labelled, gather, require_enough
from cellwatch.model.features import NOW, RECENT
from cellwatch.model.figures import agreement_figures, macro_f1
from cellwatch.model.learning import UNLABELLED_ROWS, Method, fit_pipeline, with_unlabelled
from cellwatch.model.needs import LABELS_PER_STATE
from cellwatch.model.views import Views
from cellwatch.plant.indicators import INDICATOR_NAMES

FIRST_SHARE = 0.4  # of the labels, which only ever teach
PERIODS = 3
_TEMPERATURE = INDICATOR_NAMES.index("temperature")


class TooShortToBacktest(ValueError):
    def __str__(self) -> str:
        return (
            f"A backtest needs {LABELS_PER_STATE} labels of each state to learn from, "
            "and labels of later readings to test on. Collect labels for longer."
        )


@dataclass(frozen=True)
class _Period:
    """Earlier labels, and the descriptions of the readings to foretell."""

    earlier: Labelled
    later: np.ndarray
    unlabelled: np.ndarray
    views: Views
    seed: int


def backtest(histories: Iterable[pd.DataFrame], labels: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
    """One row per method: `macro_f1` between `lower` and `upper` (95%), `accuracy`, and the `labels` tested."""
    require_enough(labels)
    start = _first_cut(labels)
    examples = gather(histories, labels, seed, sample_until=start)
    described, times = Labelled(examples.labels, examples.past), examples.labels["time"]
    tested = described[(times > start).to_numpy()]
    if not len(tested) or examples.labels["label"][times <= start].nunique() < 3:
        raise TooShortToBacktest
    cuts = sorted({start, *tested.labels["time"].quantile(np.arange(1, PERIODS + 1) / PERIODS, "lower")})
    known = examples.sample.past[:UNLABELLED_ROWS], examples.sample.views(), seed
    periods = [
        _Period(described[(times <= cut).to_numpy()], described.X[times.between(cut, end, "right")], *known)
        for cut, end in pairwise(cuts)
    ]
    with threadpool_limits(1):
        rows = [_row(name, method, periods, tested) for name, method in _methods(periods[0]).items()]
    return pd.DataFrame(rows)


def _first_cut(labels: pd.DataFrame) -> pd.Timestamp:
    enough_from = labels.sort_values("time").groupby("label")["time"].nth(LABELS_PER_STATE - 1).max()
    return max(enough_from, labels["time"].quantile(FIRST_SHARE, "lower"))


def _methods(first: _Period) -> dict[str, Callable[[_Period], np.ndarray]]:
    methods: dict[str, Callable[[_Period], np.ndarray]] = {
        "default": partial(_nightly, "ssnel"),
        "as published": _as_published,
        "flexcon-ce": partial(_nightly, "flexcon-ce"),
        "forest": _forest,
    }
    measured = not np.isnan(first.earlier.X[:, RECENT, _TEMPERATURE]).all()
    return methods | {"temperature rule": _temperature_rule} if measured else methods


def _row(name: str, method: Callable[[_Period], np.ndarray], periods: list[_Period], tested: Labelled) -> dict:
    found = agreement_figures(tested, np.concatenate([method(period) for period in periods]), periods[0].seed)
    interval = dict(zip(["lower", "upper"], found["macro_f1_interval"], strict=True))
    return {"method": name, "macro_f1": found["macro_f1"], **interval} | {k: found[k] for k in ("accuracy", "labels")}


def _nightly(method: Method, period: _Period) -> np.ndarray:
    labelled = Labelled(period.earlier.labels, period.views(period.earlier.X))
    fitted = fit_pipeline(labelled, period.views(period.unlabelled), method, period.seed)
    return fitted.learner.predict(period.views(period.later))


def _as_published(period: _Period) -> np.ndarray:
    """The papers' settings on the latest values, with the unlabelled rows bounded so that it ends."""
    earlier, unlabelled, later = (
        past[:, NOW, period.views.known] for past in (period.earlier.X, period.unlabelled, period.later)
    )
    X, y = CLCF.as_published(random_state=period.seed).fit_resample(earlier, period.earlier.y)
    if len(set(y)) == 1:  # it can clean away every class but one
        return np.full(len(later), y[0])
    return SSNEL.as_published(random_state=period.seed).fit(*with_unlabelled(X, y, unlabelled)).predict(later)


def _forest(period: _Period) -> np.ndarray:
    forest = make_pipeline(SimpleImputer(keep_empty_features=True), RandomForestClassifier(random_state=period.seed))
    return forest.fit(period.earlier.X[:, NOW], period.earlier.y).predict(period.later[:, NOW])


def _temperature_rule(period: _Period) -> np.ndarray:
    """The two limits on smoothed temperature, with H at either end, that fit the earlier labels best."""
    earlier, later = (past[:, RECENT, _TEMPERATURE] for past in (period.earlier.X, period.later))
    limits = np.nanquantile(earlier, np.linspace(0.025, 0.975, 39))
    rules = [(low, high, hot) for low in limits for high in limits[limits >= low] for hot in (0, 2)]

    def states(temperature: np.ndarray, low: float, high: float, hot: int) -> np.ndarray:
        return np.select([temperature > high, temperature < low], [hot, 2 - hot], 1)

    truth = 3 * period.earlier.y
    confusions = np.array([np.bincount(truth + states(earlier, *rule), minlength=9) for rule in rules])
    return states(later, *rules[macro_f1(confusions.reshape(-1, 3, 3)).argmax()])
