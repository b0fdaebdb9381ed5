"""Processor time and memory of training and scoring, on a large simulated plant and on one of the demo's size."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cellwatch.demo.simulator import simulate
from cellwatch.model.training import train
from models.nightly.plants import show

SIZES = {"demo": (300, 365, 1, 600), "large": (1000, 1095, 3, 5000)}  # cells, days, readings a day, labels
CHUNK_CELLS = 60


def run() -> None:
    show("Cost, without the store", pd.DataFrame({name: _measure(*size) for name, size in SIZES.items()}).T)


def _measure(cells: int, days: int, per_day: int, count: int) -> dict[str, float]:
    simulation = simulate(cells, days, per_day)
    readings, labels = simulation.readings.assign(era=0, ordinary=True), simulation.labels(count)
    labels = labels.assign(id=labels.index, entered_at=labels["time"], settled=labels.index < count - 10)
    labels = labels.assign(confirmed=False, random_pick=False, superheat=np.nan)

    def chunks() -> Iterator[pd.DataFrame]:
        step = CHUNK_CELLS * days * per_day
        return (readings[start : start + step].copy() for start in range(0, len(readings), step))

    tracemalloc.start()
    first = train(chunks(), labels).model
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.process_time()
    model = train(chunks(), labels, serving=first).model
    trained = time.process_time()
    scored = sum(len(model.score(chunk, np.ones(len(chunk), bool))) for chunk in chunks())
    seconds = {"train, s": trained - start, "score, s": time.process_time() - trained}
    return {"readings": scored, **seconds, "train, MiB": peak / 2**20, "model, KiB": len(model.to_bytes()) / 2**10}
