"""Exports, a batch of cells at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from cellwatch.jobs.history import load_potline
from cellwatch.jobs.service import Service
from cellwatch.plant.states import PROBABILITY_COLUMNS
from cellwatch.store import labels, models, readings, states
from cellwatch.store.readings import KEY

STATE_COLUMNS = [*KEY, "state", *PROBABILITY_COLUMNS, "model", "doubt", "live"]
LABEL_COLUMNS = [*KEY, "label", "operator", "verdict", "note", "superheat"]


def export(service: Service, kind: str) -> Iterator[pd.DataFrame]:
    """At least one frame, so that an empty export has its header."""
    for frame in _labels(service) if kind == "labels" else _by_cells(service, _EXPORTS[kind]):
        yield frame.assign(time=local_text(frame["time"], service))


def local_text(times: pd.Series, service: Service) -> Any:
    codes, found = pd.factorize(times)
    texts = [time.isoformat() for time in found.tz_convert(service.config.plant.zone).to_pydatetime()]
    return pd.array([*texts, ""], dtype="str")[codes]


def _by_cells(service: Service, load: Callable[..., pd.DataFrame]) -> Iterator[pd.DataFrame]:
    with service.store.read() as db:
        batches = readings.batches(db) or [[]]
    for cells in batches:
        with service.store.read() as db:
            frame = load(service, db, cells)
        yield frame


def _readings(service: Service, db: Connection, cells: list[str]) -> pd.DataFrame:
    return readings.load(db, cells)


def _states(service: Service, db: Connection, cells: list[str]) -> pd.DataFrame:
    return states.load(db, cells)[STATE_COLUMNS].merge(readings.keys(db, cells))  # a withdrawn reading has none


def _flags(service: Service, db: Connection, cells: list[str]) -> pd.DataFrame:
    potline = load_potline(service, db)
    return potline.flags(potline.annotate(readings.load(db, cells)))


def _labels(service: Service) -> Iterator[pd.DataFrame]:
    with service.store.read() as db:
        in_force, verdicts = labels.in_force(db), models.verdicts_of(db)
    judged = in_force.assign(verdict=in_force["id"].map(verdicts.set_index("label_id")["verdict"]))
    yield judged.sort_values([*KEY, "operator"])[LABEL_COLUMNS]


_EXPORTS = {"readings": _readings, "states": _states, "flags": _flags}
