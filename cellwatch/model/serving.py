"""A trained model: plain arrays that score with numpy alone, so no upgrade of a library can strand it."""

import io
import zipfile
import zlib
from dataclasses import dataclass, fields
from typing import Any, Self, get_type_hints

import numpy as np
import pandas as pd

from cellwatch.model import explaining
from cellwatch.model.doubts import Doubts
from cellwatch.model.features import NOW, blocks, describe, newest_rows
from cellwatch.model.network import Network
from cellwatch.model.views import Views
from cellwatch.plant.readings import has_values
from cellwatch.plant.states import PROBABILITY_COLUMNS, STATES

FORMAT = 1


class UnreadableModel(ValueError):
    pass


@dataclass(frozen=True)
class Knowledge:
    """An ordinal fit to the model's labels, and how uncertain it is: what `suggest` tries to narrow."""

    coefficients: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True)
class Lineage:
    """What the next training needs to know about this one. Times are in seconds."""

    on_trial: bool
    labels_since: int  # labels of earlier readings describe the plant as it no longer is
    readings_until: int
    fingerprint: str  # of the method and the labels used


@dataclass(frozen=True)
class Model:
    views: Views
    network: Network
    doubts: Doubts
    knowledge: Knowledge
    lineage: Lineage

    def score(self, readings: pd.DataFrame, wanted: np.ndarray | pd.Series) -> pd.DataFrame:
        """The state of each wanted reading. The other readings serve as its past."""
        wanted = np.asarray(wanted, bool) & has_values(readings)
        runs = [block for block in blocks(readings) if wanted[block].any()] or [slice(0)]
        return pd.concat([self._score(readings.iloc[run], wanted[run]) for run in runs], ignore_index=True)

    def reasons(self, readings: pd.DataFrame) -> dict[str, list[explaining.Reason]]:
        """For each cell's newest reading with a value, the indicators that drove its state, strongest first."""
        rows, past = self._usable(readings, newest_rows(readings, has_values(readings)))
        found = explaining.reasons(self.predict, self.views, self.doubts.reliance, past)
        return dict(zip(readings["cell"].iloc[rows], found, strict=True))

    def predict(self, past: np.ndarray) -> np.ndarray:
        return self.network(self.views(past))

    def to_bytes(self) -> bytes:
        parts = vars(self).items()
        arrays = {f"{name}.{key}": value for name, part in parts for key, value in vars(part).items()}
        np.savez_compressed(file := io.BytesIO(), format=FORMAT, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        try:
            arrays = dict(np.load(io.BytesIO(stored), allow_pickle=False))
            if arrays["format"] <= FORMAT:
                return cls(**{name: _part(name, kind, arrays) for name, kind in get_type_hints(cls).items()})
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise UnreadableModel("The stored model is damaged. Train again, or roll back.") from error
        raise UnreadableModel(f"The model has format {arrays['format']}, from a newer cellwatch. Upgrade, or retrain.")

    def _score(self, readings: pd.DataFrame, wanted: np.ndarray) -> pd.DataFrame:
        rows, past = self._usable(readings, np.flatnonzero(wanted))
        probabilities = self.predict(past)
        scored = readings[["cell", "time"]].iloc[rows].assign(state=np.array(STATES)[probabilities.argmax(axis=1)])
        scored[PROBABILITY_COLUMNS] = probabilities
        return scored.assign(doubt=self.doubts(past, probabilities))

    def _usable(self, readings: pd.DataFrame, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows at which an indicator that the model knows is in force, and their descriptions."""
        past = describe(readings, rows)
        usable = (~np.isnan(past[:, NOW]) & self.views.known).any(axis=1)
        return rows[usable], past[usable]


def _part(name: str, kind: type, arrays: dict[str, np.ndarray]) -> Any:
    values = [arrays[f"{name}.{field.name}"] for field in fields(kind)]
    return kind(*(value if value.ndim else value.item() for value in values))
