"""The benchmark tables: a folder of CSV files, each with numeric features and the class in its last column."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Table(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray  # classes numbered from 0, so that -1 is free to mark an unlabelled row


def load_table(path: Path, max_rows: int | None = None, seed: int = 0) -> Table:
    """The table's rows, shuffled, and at most `max_rows` of them."""
    frame = pd.read_csv(path).sample(frac=1, random_state=seed).iloc[:max_rows]
    classes = np.unique(frame.iloc[:, -1], return_inverse=True)[1]
    return Table(path.stem, frame.iloc[:, :-1].to_numpy(dtype=float), classes)


def load_tables(folder: Path | str, max_rows: int | None = None, seed: int = 0) -> list[Table]:
    paths = sorted(Path(folder).glob("*.csv"))
    if not paths:
        raise FileNotFoundError(f"There is no CSV file in {folder}.")
    return [load_table(path, max_rows, seed) for path in paths]


def stratified_choice(y: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of `share` of each class's rows, and at least one of each."""
    chosen = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        chosen[rng.choice(rows, max(1, round(share * len(rows))), replace=False)] = True
    return chosen


def hide_labels(y: np.ndarray, labelled_share: float, rng: np.random.Generator) -> np.ndarray:
    """`y` with -1 in all but `labelled_share` of each class's rows."""
    return np.where(stratified_choice(y, labelled_share, rng), y, -1)
