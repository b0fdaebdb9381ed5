"""A small made-up plant whose state follows its temperature, as frames."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cellwatch.plant.indicators import INDICATOR_NAMES

START = pd.Timestamp("2025-01-01", tz="UTC")
SWAPPED = {"H": "L", "L": "H"}


def plant(cells=30, days=90, seed=0):
    """Readings of three indicators, with each one's `truth`."""
    random = np.random.default_rng(seed)
    heat = lfilter([0.5], [1, -0.87], random.normal(size=(cells, days))).ravel()
    keys = pd.MultiIndex.from_product(
        [[f"{101 + cell:04}" for cell in range(cells)], pd.date_range(START, periods=days)], names=["cell", "time"]
    )
    return (
        pd.DataFrame(np.nan, keys, INDICATOR_NAMES)
        .reset_index()
        .assign(
            temperature=950 + 4 * heat + random.normal(0, 0.5, len(heat)),
            metal_level=random.normal(240, 8, len(heat)),
            needle_vibration=random.lognormal(2.7, 0.2, len(heat)),
            era=0,
            ordinary=True,
            truth=np.select([heat > 0.7, heat < -0.7], ["H", "L"], "F"),
        )
    )


def labels_of(readings, count, seed=0, first_id=0, **columns):
    """Right labels of random readings, each entered on its reading's day."""
    judged = readings.sample(count, random_state=seed).reset_index(drop=True)
    labels = judged[["cell", "time"]].assign(
        id=first_id + judged.index,
        label=judged["truth"],
        operator=[f"op{row % 3}" for row in judged.index],
        confirmed=False,
        settled=False,
        entered_at=judged["time"],
        random_pick=False,
        superheat=np.nan,
    )
    return labels.assign(**columns)


def swapped(labels):
    return labels.assign(label=labels["label"].replace(SWAPPED))


def day(number):
    return START + pd.Timedelta(days=number)


def everything(readings):
    return np.ones(len(readings), bool)


def accuracy(model, readings):
    scored = model.score(readings, everything(readings)).merge(readings)
    return (scored["state"] == scored["truth"]).mean()
