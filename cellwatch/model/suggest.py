"""Today's cells to label: those that would teach the model most, and a few at random to measure it fairly."""

import numpy as np
import pandas as pd

from cellwatch.model.bands import label_slopes
from cellwatch.model.examples import draw
from cellwatch.model.features import describe, newest_rows
from cellwatch.model.serving import Knowledge, Model
from cellwatch.plant.readings import has_values

RANDOM_SHARE = 0.2
_CURRENT = pd.Timedelta(days=3)  # a cell whose newest reading lags further behind cannot be judged on it
_REST = pd.Timedelta(days=3)  # a state lasts for days, so a second label this soon teaches little
_WRONG = 0.2


def suggest(
    model: Model | None, readings: pd.DataFrame, labels: pd.DataFrame, *, count: int, seed: int
) -> pd.DataFrame:
    """Up to `count` cells, the most informative first and the random ones last."""
    rows = newest_rows(readings, readings["ordinary"].to_numpy(bool) & has_values(readings))
    if not len(rows) or count < 1:
        return pd.DataFrame({"cell": [], "kind": []}, dtype=str)
    times = readings["time"].iloc[rows]
    rows = rows[(times >= times.max() - _CURRENT).to_numpy()]
    newest = readings[["cell", "time"]].iloc[rows]
    views = (model.views if model else draw(readings, seed).views())(describe(readings, rows))
    knowledge = model.knowledge if model else None
    informative, random = choose(views, knowledge, ~_resting(newest, labels), count, seed)
    kinds = ["informative"] * len(informative) + ["random"] * len(random)
    return pd.DataFrame({"cell": newest["cell"].iloc[informative + random].to_numpy(), "kind": kinds}, dtype=str)


def choose(
    views: np.ndarray, knowledge: Knowledge | None, eligible: np.ndarray, count: int, seed: int
) -> tuple[list[int], list[int]]:
    """Positions of the informative and the random cells. The random ones are drawn first, so nothing biases them."""
    random = np.random.default_rng(seed).permutation(len(views))[: int(np.ceil(RANDOM_SHARE * (count - 1)))]
    eligible = eligible & ~np.isin(np.arange(len(views)), random)
    informative = _most_informative(views, knowledge or _ignorance(views.shape[1]), eligible, count - len(random))
    return informative, random.tolist()


def _most_informative(views: np.ndarray, knowledge: Knowledge, eligible: np.ndarray, count: int) -> list[int]:
    """Greedy optimal design: each pick most narrows the uncertainty of all cells' probabilities, given those before."""
    slopes, chances = label_slopes(views, knowledge.coefficients, np.full(len(views), _WRONG))
    at_stake = np.einsum("nli,nlj->ij", slopes, slopes, optimize=True)
    lessons, covariance = slopes / np.sqrt(chances)[:, :, None], knowledge.covariance
    chosen: list[int] = []
    for _ in range(min(count, eligible.sum())):
        shifts = lessons @ covariance
        damped = np.linalg.solve(np.eye(3) + shifts @ lessons.transpose(0, 2, 1), shifts)
        gains = np.where(eligible, np.sum(shifts @ at_stake * damped, axis=(1, 2)), -np.inf)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        covariance = covariance - shifts[chosen[-1]].T @ damped[chosen[-1]]
    return chosen


def _ignorance(width: int) -> Knowledge:
    """Before any model, the design picks cells that are unusual in unlike ways, which is where H and L are."""
    return Knowledge(np.r_[np.zeros(width), -1, 1], np.diag(np.r_[np.full(width, 4 / width), 1, 1]))


def _resting(newest: pd.DataFrame, labels: pd.DataFrame) -> np.ndarray:
    last_label = pd.to_datetime(labels["time"], utc=True).groupby(labels["cell"]).max().reindex(newest["cell"])
    return np.asarray(pd.DatetimeIndex(newest["time"]) - pd.DatetimeIndex(last_label) < _REST)
