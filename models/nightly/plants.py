"""Plants with known true states: those of a data folder, and ones drawn from the demo's simulator."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from cellwatch.demo.simulator import simulate
from cellwatch.model.examples import Examples, Sample, draw, state_codes
from cellwatch.model.features import describe, hindsight, seconds
from cellwatch.model.views import Views
from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.plant.states import STATES

KEY = ["cell", "time"]
OPERATORS = {"op1": 0.06, "op2": 0.12, "op3": 0.18, "op4": 0.24, "op5": 0.30}  # 18% wrong in all


@dataclass(frozen=True)
class Plant:
    name: str
    readings: pd.DataFrame  # by cell and time, with each reading's `truth` where it is known
    labels: pd.DataFrame
    test_from: pd.Timestamp

    @cached_property
    def earlier(self) -> pd.DataFrame:
        return self.readings[self.readings["time"] < self.test_from].reset_index(drop=True)

    @cached_property
    def test_rows(self) -> np.ndarray:
        return np.flatnonzero((self.readings["time"] >= self.test_from) & self.readings["truth"].notna())

    @cached_property
    def test_truth(self) -> np.ndarray:
        return state_codes(self.readings["truth"].iloc[self.test_rows])

    @cached_property
    def test_past(self) -> np.ndarray:
        return describe(self.readings, self.test_rows)

    @cached_property
    def sample(self) -> Sample:
        return draw(self.earlier, seed=0)

    @cached_property
    def views(self) -> Views:
        return self.sample.views()

    @cached_property
    def described(self) -> tuple[np.ndarray, np.ndarray]:
        """Every earlier reading from its past and in hindsight, so that replays compute features once."""
        rows = np.arange(len(self.earlier))
        return describe(self.earlier, rows), hindsight(self.earlier, rows)

    def examples(self, labels: pd.DataFrame) -> Examples:
        """What `gather` finds for these labels."""
        unset = {"confirmed": False, "settled": False, "random_pick": False, "superheat": np.nan}
        unset |= {"id": np.arange(len(labels)), "entered_at": labels["time"]}
        labels = labels.assign(**{name: value for name, value in unset.items() if name not in labels})
        labels = labels.sort_values(["time", "cell", "id"], ignore_index=True)
        rows = self._keys.get_indexer(pd.MultiIndex.from_frame(labels[KEY]))
        past, seen_later = self.described
        return Examples(labels, past[rows], seen_later[rows], self.sample, int(seconds(labels["time"]).max()))

    def truth_of(self, labels: pd.DataFrame) -> pd.Series:
        return labels[KEY].merge(self.readings, on=KEY, how="left")["truth"].set_axis(labels.index)

    def macro_f1(self, predicted: np.ndarray) -> float:
        return f1_score(self.test_truth, predicted, labels=range(3), average="macro")

    @cached_property
    def _keys(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(self.earlier[KEY])


def reference(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "reference.csv", index_col="plant")


def from_folder(folder: Path, prefix: str = "") -> list[Plant]:
    starts = reference(folder)["test_from"]
    return [_load(folder / name, start) for name, start in starts.items() if name.startswith(prefix)]


def drawn(seed: int, truth: str = "stability") -> Plant:
    """120 cells, a year with 400 labels, then three months to test on. The truth is "stability" or "level"."""
    test_from = pd.Timestamp("2026-01-01", tz="UTC")
    simulation = simulate(120, 455, end=pd.Timestamp("2026-03-31", tz="UTC"), seed=seed)
    if truth == "level":
        levels = pd.qcut(simulation.truth["superheat"], [0, 0.15, 0.85, 1], labels=STATES[::-1]).astype(str)
        simulation = replace(simulation, truth=simulation.truth.assign(state=levels))
    readings = simulation.readings.assign(era=0, ordinary=True, truth=simulation.truth["state"])
    labels = simulation.labels(400, seed, before=test_from).drop(columns="truth")
    return Plant(f"drawn-{truth}-{seed}", readings, labels, test_from)


def judged(readings: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Simulated labels, by operators who err at different rates and mostly slip to the neighbouring state."""
    truth, operators = state_codes(readings["truth"]), random.choice(list(OPERATORS), len(readings))
    luck = random.random(len(truth))
    slips = np.where(truth == 1, 2 * (luck < 0.5), np.where(luck < 0.75, 1, 2 - truth))
    wrong = random.random(len(truth)) < [OPERATORS[operator] for operator in operators]
    return readings[KEY].assign(label=np.array(STATES)[np.where(wrong, slips, truth)], operator=operators)


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.mean().to_frame("mean").T])


def _load(folder: Path, test_from: str) -> Plant:
    readings, labels, truth = (_read(folder / name) for name in ("readings.csv.gz", "labels.csv", "truth.csv.gz"))
    readings = readings.reindex(columns=[*KEY, *INDICATOR_NAMES]).astype(dict.fromkeys(INDICATOR_NAMES, float))
    readings = readings.merge(truth, on=KEY, how="left").sort_values(KEY, ignore_index=True)
    return Plant(folder.name, readings.assign(era=0, ordinary=True), labels, pd.Timestamp(test_from, tz="UTC"))


def _read(file: Path) -> pd.DataFrame:
    frame = pd.read_csv(file, dtype={"cell": str})
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True).dt.as_unit("s"))
