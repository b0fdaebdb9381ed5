"""python -m models.nightly FOLDER [PART ...]"""

from pathlib import Path

import click
import pandas as pd
from threadpoolctl import threadpool_limits

from models.nightly import accuracy, cost, daily_list, gate, peers, plants, stages

PEERS = ["forest", "svm", "logistic", "boosting", "self_training", "cleanlab"]


def _accuracy(folder: Path) -> None:
    accuracy.run(plants.from_folder(folder), plants.reference(folder)[PEERS].max(axis=1))


def _drawn(_folder: Path) -> None:
    drawn = [plants.drawn(seed, "stability") for seed in (11, 12, 13)]
    drawn += [plants.drawn(seed, "level") for seed in (14, 15, 16)]
    scores = pd.DataFrame({plant.name: peers.scores(plant) for plant in drawn}).T
    plants.show("Peers on newly drawn plants", plants.with_mean(scores))
    accuracy.run(drawn, scores.max(axis=1), seeds=range(1))


PARTS = {
    "accuracy": _accuracy,
    "drawn": _drawn,
    "list": lambda folder: daily_list.run(plants.from_folder(folder, "sim")),
    "gate": lambda folder: gate.run(plants.from_folder(folder)),
    "stages": lambda folder: stages.run([*plants.from_folder(folder), plants.drawn(1), plants.drawn(2, "level")]),
    "cost": lambda _folder: cost.run(),
}


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(folder: Path, parts: tuple[str, ...]) -> None:
    """FOLDER has reference.csv, and for each plant in it readings.csv.gz, labels.csv and truth.csv.gz."""
    with threadpool_limits(1):
        for part in parts or PARTS:
            PARTS[part](folder)


main()
