"""Accuracy, cleaning and calibration, through the product's own commands: import, train, score and export."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from sklearn.metrics import f1_score

from cellwatch.cli import main
from cellwatch.model.training import train_on
from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.plant.states import PROBABILITY_COLUMNS
from models.nightly.plants import KEY, Plant, show, with_mean

SEEDS = range(3)


def run(plants: list[Plant], best_peers: pd.Series, seeds: range = SEEDS) -> None:
    runs = pd.DataFrame([_through_the_product(plant, seed) for plant in plants for seed in seeds]).groupby("plant")
    table = runs.mean().assign(**{"worst seed": runs["macro-F1"].min(), "best peer": best_peers})
    table["rejected if all right"] = pd.Series({plant.name: _rejected_if_all_right(plant) for plant in plants})
    show(f"Against the truth, mean of {len(seeds)} seeds", with_mean(table))


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The gap between a state's probability and how often it is right, averaged over ten bins."""
    return float(np.abs(np.bincount((confidence * 10).astype(int), confidence - right)).sum() / len(right))


def _through_the_product(plant: Plant, seed: int) -> dict:
    states, labels = _states_and_labels(plant, seed)
    tested = plant.readings.iloc[plant.test_rows][[*KEY, "truth"]].merge(states, on=KEY, how="left")
    state, confidence = tested["state"].fillna("none"), tested[PROBABILITY_COLUMNS].max(axis=1).fillna(0)
    right, sure = state == tested["truth"], tested["doubt"].isna()
    wrong, rejected = labels["label"] != plant.truth_of(labels), labels["verdict"].isin(["removed", "relabelled"])
    return {
        "plant": plant.name,
        "macro-F1": f1_score(tested["truth"], state, labels=["H", "F", "L"], average="macro"),
        "calibration error": calibration_error(confidence.to_numpy(), right.to_numpy()),
        "rejected are wrong": wrong[rejected].mean(),
        "wrong are found": rejected[wrong].mean(),
        "in doubt": 1 - sure.mean(),
        "right if sure": right[sure].mean(),
        "right if not": right[~sure].mean(),
    }


def _states_and_labels(plant: Plant, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    readings, later = plant.readings[[*KEY, *INDICATOR_NAMES]], plant.readings["time"] >= plant.test_from
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        site = _Site(Path(folder), seed)
        site.load("readings", readings[~later])
        site.load("labels", plant.labels)
        site.command("train")
        site.load("readings", readings[later])
        site.command("score")
        return site.export("states"), site.export("labels")


def _rejected_if_all_right(plant: Plant) -> float:
    labels = plant.labels.assign(label=plant.truth_of(plant.labels))
    return (train_on(plant.examples(labels), "ssnel", 0, None).verdicts["verdict"] != "kept").mean()


class _Site:
    def __init__(self, folder: Path, seed: int) -> None:
        self.config = folder / "cellwatch.toml"
        self.config.write_text(f'[plant]\ntimezone = "UTC"\n[model]\nseed = {seed}\n', encoding="utf-8")
        self.command("init")

    def command(self, *words: str) -> str:
        result = CliRunner().invoke(main, ["--config", str(self.config), *words], catch_exceptions=False)
        if result.exit_code:
            raise SystemExit(f"cellwatch {' '.join(words)}: {result.stderr}")
        return result.stdout

    def load(self, kind: str, rows: pd.DataFrame) -> None:
        file = self.config.with_name(f"{kind}.csv")
        rows.dropna(axis="columns", how="all").to_csv(file, index=False)
        self.command("import", kind, str(file))

    def export(self, kind: str) -> pd.DataFrame:
        rows = pd.read_csv(io.StringIO(self.command("export", kind)), dtype={"cell": str})
        return rows.assign(time=pd.to_datetime(rows["time"], utc=True).dt.as_unit("s"))
