"""Pages that start at a key and not at an offset, so that the last costs no more than the first."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, Row, select

from cellwatch.store.labels import is_in_force, labels
from cellwatch.store.readings import source_values, within


class Span(NamedTuple):
    cells: Sequence[str]
    since: datetime | None
    until: datetime | None


class ReadingKey(NamedTuple):
    cell: str
    time: datetime


def of_readings(db: Connection, wanted: Span, start: ReadingKey | None, count: int) -> tuple[list[Span], Row | None]:
    """Spans that hold the next `count` readings by cell and time, and the key of the reading after them."""
    spans, keys = list[Span](), list[Row]()
    for span in _from(wanted, start) if start else [wanted]:
        query = select(source_values.c.cell, source_values.c.time).distinct().where(*within(source_values, *span))
        keys += (found := db.execute(query.order_by("cell", "time").limit(count + 1 - len(keys))).all())
        cells = list(dict.fromkeys(key.cell for key in found))
        if len(keys) > count:
            return [*spans, span._replace(cells=cells[:-1]), Span(cells[-1:], span.since, keys[-1].time)], keys[-1]
        spans.append(span._replace(cells=cells))
    return spans, None


def of_labels(
    db: Connection, cell: str | None, start: tuple[datetime, int] | None, until: datetime | None, count: int
) -> Sequence[Row]:
    """Those in force, by time and id, from `start` on."""
    query = select(labels).where(is_in_force).order_by(labels.c.time, labels.c.id).limit(count)
    if cell is not None:
        query = query.where(labels.c.cell == cell)
    if start:
        query = query.where(labels.c.time >= start[0], (labels.c.time > start[0]) | (labels.c.id >= start[1]))
    return db.execute(query.where(labels.c.time < until) if until else query).all()


def _from(wanted: Span, start: ReadingKey) -> list[Span]:
    since = max(start.time, wanted.since or start.time)
    rest_of_cell = Span([cell for cell in wanted.cells if cell == start.cell], since, wanted.until)
    return [rest_of_cell, wanted._replace(cells=[cell for cell in wanted.cells if cell > start.cell])]
