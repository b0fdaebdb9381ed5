"""Replays a month night by night: with honest labels only, with one careless night, and with a plant that changes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from cellwatch.model.gate import NEVER, Admission, admit
from cellwatch.model.serving import Lineage
from cellwatch.model.training import train_on
from cellwatch.plant.states import STATES
from models.nightly.plants import Plant, drawn, judged, show

NIGHTS, PER_NIGHT, SETTLED = 31, 10, 200
TRAINED_ON_NIGHTS = (0, 30)
SWAPPED = {"H": "L", "L": "H"}

Spoiler = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]
CARELESS: dict[str, Spoiler] = {
    "100 at random": lambda labels, random: labels.assign(label=random.choice(STATES, len(labels))),
    "100 all F": lambda labels, _: labels.assign(label="F", operator="op1"),
    "100 with H and L swapped": lambda labels, _: labels.assign(label=labels["label"].replace(SWAPPED)),
    "10 at random": lambda labels, random: labels[:10].assign(label=random.choice(STATES, 10)),
}


def run(plants: list[Plant]) -> None:
    months = [Month(plant, seed) for seed, plant in enumerate(plants)]
    passed = {month.plant.name: month.honest_nights_passed() for month in months}
    show("Share of honest nights with no label held back", pd.Series(passed | {"mean": np.mean([*passed.values()])}))
    harm = pd.DataFrame([month.harm(kind) for month in months for kind in CARELESS]).groupby("kind", sort=False)
    show("One careless night: mean over plants, and the worst change", harm.mean().assign(worst=harm["worst"].min()))
    show("A plant that really changes", pd.DataFrame([_recovery(seed) for seed in (1, 2, 3)]))


class Month:
    """Labels of earlier readings that are settled, then ten honest ones a night."""

    def __init__(self, plant: Plant, seed: int) -> None:
        self.plant, self.random = plant, np.random.default_rng(seed)
        self.known = plant.earlier.dropna(subset="truth")
        self.days = self.known["time"].drop_duplicates().sort_values().tolist()[-NIGHTS:]
        before = self.known[self.known["time"] < self.days[0]]
        first = judged(before.sample(SETTLED, random_state=self.random), self.random).assign(night=-1)
        self.labels = _numbered([first, *(self._night(night, PER_NIGHT) for night in range(NIGHTS))])
        self._scores: dict[frozenset, float] = {}

    def honest_nights_passed(self) -> float:
        replayed = enumerate(replay(self.plant, self.labels))
        return np.mean([not gate.held_back[labels["night"] == night].any() for night, (labels, gate) in replayed])

    def harm(self, kind: str) -> dict:
        """Macro-F1 less that of the same month without the careless labels."""
        spoilt = CARELESS[kind](self._night(0, 100), self.random)
        labels = _numbered([self.labels, spoilt])
        replayed = list(replay(self.plant, labels))
        honest = {night: self.score(self.labels[self.labels["night"] <= night]) for night in TRAINED_ON_NIGHTS}
        change = {f"night {n}": self.score(replayed[n][0][replayed[n][1].used]) - honest[n] for n in honest}
        let_in = np.mean([gate.used[seen["id"] >= len(self.labels)].mean() for seen, gate in replayed])
        ungated = self.score(labels[labels["night"] <= 0]) - honest[0]
        return {"kind": kind, "let in": let_in, **change, "worst": min(change.values()), "night 0, no gate": ungated}

    def score(self, labels: pd.DataFrame) -> float:
        key = frozenset(labels[["cell", "time", "label", "operator"]].itertuples(index=False))
        if key not in self._scores:
            model = train_on(self.plant.examples(labels), "ssnel", 0, None).model
            self._scores[key] = self.plant.macro_f1(model.predict(self.plant.test_past).argmax(axis=1))
        return self._scores[key]

    def _night(self, night: int, count: int) -> pd.DataFrame:
        today = self.known[self.known["time"] == self.days[night]]
        return judged(today.sample(count, replace=count > len(today), random_state=self.random), self.random).assign(
            night=night
        )


def replay(plant: Plant, labels: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Admission]]:
    """Each night's labels and the gate's word on them. What passes is settled from then on."""
    settled, lineage = labels["id"][labels["night"] < 0], Lineage(False, NEVER, 0, "")
    for night in range(NIGHTS):
        so_far = labels[labels["night"] <= night]
        labelled = plant.examples(so_far.assign(settled=so_far["id"].isin(settled))).seen_through(plant.views)
        admission = admit(labelled, lineage, seed=0)
        settled, lineage = labelled.labels["id"][~admission.held_back], replace(lineage, labels_since=admission.since)
        yield labelled.labels, admission


def _recovery(seed: int) -> dict:
    """From the first night on, the labels follow the level of superheat and no longer its stability."""
    before, after = Month(drawn(seed, "stability"), seed), Month(drawn(seed, "level"), seed)
    labels = _numbered([before.labels.query("night < 0"), after.labels.query("night >= 0")])
    replayed = list(replay(after.plant, labels))
    noticed = [night for night, (_, gate) in enumerate(replayed) if gate.figures["plant_changed"]]
    seen, gate = replayed[-1]
    return {
        "noticed on night": min(noticed, default=np.nan),
        "old model": after.score(labels.query("night < 0")),
        "night 30": after.score(seen[gate.used]),
        "new labels alone": after.score(labels.query("night >= 0")),
    }


def _numbered(parts: list[pd.DataFrame]) -> pd.DataFrame:
    labels = pd.concat(parts, ignore_index=True)
    return labels.assign(id=labels.index)
