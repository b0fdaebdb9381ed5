"""MARS against R's earth, both at degree 2 with 21 terms, on the same rows and folds."""

import csv
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pandas as pd

from cellwatch.learn import MARSClassifier
from models.tables import Table, load_tables, markdown, stratified_folds

SIZES = (500, 2000, 19000)
REPEATS = 11
MAX_ROWS = 2000
FOLDS = 3


def measure(folder: Path) -> Iterator[dict]:
    with TemporaryDirectory() as scratch:
        cases = {}
        for number, (study, table, test) in enumerate(_cases(folder)):
            name = f"{study}-{number}.csv"
            cases[name] = {"study": study, "table": table.name, "rows": len(table.y)}
            columns = {"y": table.y, "test": test.astype(int), **{f"x{i}": x for i, x in enumerate(table.X.T)}}
            pd.DataFrame(columns).to_csv(Path(scratch, name), index=False)
            ours = _seconds(table) if study == "speed" else _error(table, test)
            yield cases[name] | {"method": "ours", "value": ours}
        for name, method, value in _run_earth(scratch):
            yield cases[name] | {"method": method, "value": float(value)}


def _cases(folder: Path) -> Iterator[tuple[str, Table, np.ndarray]]:
    name, X, y = max(load_tables(folder), key=lambda table: len(table.y))
    for size in SIZES:
        yield "speed", Table(name, X[:size], y[:size]), np.zeros(len(y[:size]), dtype=bool)
    for table in load_tables(folder, MAX_ROWS):
        yield from (("error", table, test) for _, test in stratified_folds(table.y, FOLDS))


def _seconds(table: Table) -> float:
    """The quickest batch of fits, as in earth.R: other work on the machine can only slow one down."""
    model, batch = MARSClassifier(2, 21), max(1, 10000 // len(table.y))
    times = repeat(lambda: model.fit(table.X, table.y), timer=time.process_time, repeat=REPEATS, number=batch)
    return min(times) / batch


def _error(table: Table, test: np.ndarray) -> float:
    return 1 - MARSClassifier(2, 21).fit(table.X[~test], table.y[~test]).score(table.X[test], table.y[test])


def _run_earth(scratch: str) -> Iterator[list[str]]:
    command = ["Rscript", str(Path(__file__).with_name("earth.R")), scratch, str(REPEATS)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return csv.reader(subprocess.check_output(command, text=True, env=one_thread).splitlines())


def report(scores: pd.DataFrame, out: Path) -> Iterator[str]:
    speed = 1000 * scores.query("study == 'speed'").pivot_table("value", ["table", "rows"], "method")
    yield "CPU milliseconds per fit"
    yield markdown(speed.assign(ratio=speed["earth"] / speed["ours"]))
    errors = 100 * scores.query("study == 'error'").pivot_table("value", "table", "method")
    errors.loc["mean"] = errors.mean()
    yield "Test error, %"
    yield markdown(errors)
