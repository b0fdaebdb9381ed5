"""What holds for a frame of readings."""

import numpy as np
import pandas as pd

from cellwatch.plant.indicators import INDICATOR_NAMES


def has_values(readings: pd.DataFrame) -> np.ndarray:
    """Which readings are usable: those with any indicator measured."""
    return readings.reindex(columns=INDICATOR_NAMES).notna().any(axis="columns").to_numpy()
