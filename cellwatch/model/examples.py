"""What training keeps of a plant's history: the labelled readings, and a bounded sample of all."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cellwatch.model.features import DAY, blocks, describe, hindsight, seconds
from cellwatch.model.needs import TooFewLabels, labels_needed
from cellwatch.model.views import Views
from cellwatch.plant.readings import has_values
from cellwatch.plant.states import STATES

SAMPLE_ROWS = 20_000
_FADING = 365 * DAY  # a reading this much older is e times less likely to be sampled
_FEW_GROUPS = 15


@dataclass(frozen=True)
class Labelled:
    """Labels, and in the same order what a learner sees of their readings."""

    labels: pd.DataFrame
    X: np.ndarray
    X_hindsight: np.ndarray  # also sees the days after, so it serves to judge labels and never to predict

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, chosen: np.ndarray) -> "Labelled":
        return Labelled(self.labels[chosen], self.X[chosen], self.X_hindsight[chosen])

    def in_hindsight(self) -> "Labelled":
        return Labelled(self.labels, self.X_hindsight, self.X_hindsight)

    @cached_property
    def y(self) -> np.ndarray:
        return state_codes(self.labels["label"])

    @cached_property
    def operators(self) -> np.ndarray:
        """A code per operator. Confirmed labels share one, since they are an engineer's work as much as anyone's."""
        return pd.factorize(self.labels["operator"].mask(self.confirmed), use_na_sentinel=False)[0]

    @property
    def confirmed(self) -> np.ndarray:
        return self.labels["confirmed"].to_numpy(bool)

    @property
    def groups(self) -> np.ndarray:
        """Labels that must not judge each other: those of one cell or, where cells are few, of one reading."""
        cells = pd.factorize(self.labels["cell"])[0]
        return cells if cells.max() + 1 >= _FEW_GROUPS else pd.factorize(_keys(self.labels))[0]


@dataclass(frozen=True)
class Sample:
    """Readings drawn at random, in the order of the draw."""

    past: np.ndarray
    hindsight: np.ndarray
    priorities: np.ndarray

    def views(self) -> Views:
        return Views.learn(self.past, self.hindsight)


@dataclass(frozen=True)
class Examples:
    labels: pd.DataFrame  # those on an ordinary reading with a value, oldest reading first
    past: np.ndarray  # this and the next have one row per label
    hindsight: np.ndarray
    sample: Sample
    newest: int  # the time of the newest reading, in seconds

    def seen_through(self, views: Views) -> Labelled:
        return Labelled(self.labels, views(self.past), views.in_hindsight(self.past, self.hindsight))


class Gatherer:
    """Takes whole cells, a chunk at a time. The result does not depend on how they are cut into chunks."""

    def __init__(self, labels: pd.DataFrame, seed: int) -> None:
        require_enough(labels)
        self.labels, self.seed = labels.sort_values(["time", "cell", "id"], ignore_index=True), seed
        self.found: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.sample: Sample | None = None
        self.newest = 0

    def add(self, chunk: pd.DataFrame) -> None:
        for readings in (chunk.iloc[block] for block in blocks(chunk)):
            self.found |= _labelled_rows(readings, _keys(self.labels))
            self.sample = draw(readings, self.seed, self.sample)
            self.newest = max(self.newest, int(seconds(readings["time"]).max()))

    def examples(self) -> Examples:
        order = sorted(self.found)
        matched = self.labels.iloc[order].reset_index(drop=True)
        require_enough(matched)
        assert self.sample is not None
        past, seen_later = (np.stack([self.found[row][side] for row in order]) for side in (0, 1))
        return Examples(matched, past, seen_later, self.sample, self.newest)


def gather(histories: Iterable[pd.DataFrame], labels: pd.DataFrame, seed: int) -> Examples:
    gatherer = Gatherer(labels, seed)
    for chunk in histories:
        gatherer.add(chunk)
    return gatherer.examples()


def draw(readings: pd.DataFrame, seed: int, earlier: Sample | None = None) -> Sample:
    """The sample after it has seen these readings too. Only rows that can enter it are described."""
    rows = _fit_to_learn_from(readings)
    priorities = _priorities(readings.iloc[rows], seed)
    full = earlier is not None and len(earlier.priorities) == SAMPLE_ROWS
    entering = np.argsort(-priorities)[:SAMPLE_ROWS]
    entering = entering[priorities[entering] > (earlier.priorities[-1] if earlier and full else -np.inf)]
    columns = [describe(readings, rows[entering]), hindsight(readings, rows[entering]), priorities[entering]]
    if earlier:
        columns = [np.concatenate(pair) for pair in zip(vars(earlier).values(), columns, strict=True)]
    kept = np.argsort(-columns[-1])[:SAMPLE_ROWS]
    return Sample(*(column[kept] for column in columns))


def require_enough(labels: pd.DataFrame) -> None:
    if needed := labels_needed(labels["label"].value_counts().to_dict()):
        raise TooFewLabels(needed)


def are_enough(labels: pd.DataFrame) -> bool:
    return not labels_needed(labels["label"].value_counts().to_dict())


def state_codes(states: pd.Series) -> np.ndarray:
    return pd.Index(STATES).get_indexer(states)


def _labelled_rows(readings: pd.DataFrame, label_keys: pd.MultiIndex) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """By each label's position, its reading described from the past and in hindsight."""
    rows = _fit_to_learn_from(readings)
    positions = _keys(readings.iloc[rows]).get_indexer(label_keys)
    found = np.flatnonzero(positions >= 0)
    rows = rows[positions[found]]
    return dict(zip(found.tolist(), zip(describe(readings, rows), hindsight(readings, rows), strict=True), strict=True))


def _fit_to_learn_from(readings: pd.DataFrame) -> np.ndarray:
    return np.flatnonzero(readings["ordinary"].to_numpy(bool) & has_values(readings))


def _keys(frame: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([frame["cell"], pd.DatetimeIndex(frame["time"]).as_unit("us").asi8])


def _priorities(readings: pd.DataFrame, seed: int) -> np.ndarray:
    """Gumbel keys: the highest form a sample that leans to recent readings. A hash stands in for the draw."""
    hashes = pd.util.hash_array(pd.util.hash_pandas_object(_keys(readings)).to_numpy() ^ np.uint64(seed))
    uniform = ((hashes >> np.uint64(12)) + 0.5) / 2**52
    return seconds(readings["time"]) / _FADING - np.log(-np.log(uniform))
