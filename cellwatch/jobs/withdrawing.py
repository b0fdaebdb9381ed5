"""Taking a source's readings out again: a wrong import, or rows that a historian has moved or deleted."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import pandas as pd

from cellwatch.errors import CellwatchError
from cellwatch.jobs.refresh import refresh
from cellwatch.jobs.service import Service
from cellwatch.store import audit, intake, readings, runs, sources

BATCH_ROWS = 50_000  # bounds how long a write keeps labels waiting


def find(service: Service, source: str, cells: Sequence[str], first: date | None, last: date | None) -> pd.DataFrame:
    """The source's `cell` and `time` in these production days, of these cells or else of all."""
    since, until = _start(service, first), _start(service, last and last + timedelta(days=1))
    with service.store.read() as db:
        if (known := sources.id_of(db, source)) is None:
            names = ", ".join(sources.names(db)) or "none"
            raise CellwatchError("There is no source %(name)s. The sources are: %(names)s.", name=source, names=names)
        return readings.keys_of_source(db, known, cells or readings.cell_names(db), since, until)


def withdraw(service: Service, source: str, keys: pd.DataFrame, who: str) -> None:
    for start in range(0, len(keys), BATCH_ROWS):
        batch = keys.iloc[start : start + BATCH_ROWS]
        span = {"first": batch["time"].min(), "last": batch["time"].max()}
        with service.store.write() as db:
            intake.withdraw(db, sources.register(db, source), batch)
            audit.record(db, who, "readings.withdraw", source=source, count=len(batch), **span)
            runs.request(db, "score", who)
    refresh(service)


def _start(service: Service, day: date | None) -> datetime | None:
    calendar = service.calendar
    return datetime.combine(day, calendar.shifts[0], calendar.zone) if day else None
