"""The benchmark tables: a folder of CSV files, each with numeric features and the class in its last column."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cellwatch.learn.committee import assign_folds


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


def named_tables(folder: Path | str, names: Sequence[str], max_rows: int | None = None) -> list[Table]:
    """The tables that a paper used or, in a folder with none of them, as many others."""
    tables = load_tables(folder, max_rows)
    return [table for table in tables if table.name in names] or tables[: len(names)]


def stratified_folds(y: np.ndarray, n_folds: int, seed: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test masks. A class may have fewer rows than there are folds."""
    folds = assign_folds(y, None, n_folds, np.random.RandomState(seed))
    return [(folds != fold, folds == fold) for fold in range(n_folds)]


def markdown(frame: pd.DataFrame, digits: int = 1) -> str:
    """The frame as a Markdown table, with its index as the first columns."""
    cells = frame.reset_index().map(lambda value: f"{value:.{digits}f}" if isinstance(value, float) else str(value))
    rows = [[str(name) for name in cells.columns], ["---"] * cells.shape[1], *cells.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
