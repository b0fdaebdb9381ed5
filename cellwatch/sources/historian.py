"""One [[historian]] block's table or query, read a window at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import reduce
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Select, case, column, func, inspect, literal_column, select, table, text
from sqlalchemy.exc import NoSuchTableError

from cellwatch.config import Config
from cellwatch.config.base import nearest
from cellwatch.config.historian import Historian
from cellwatch.errors import CellwatchError
from cellwatch.plant.calendar import Calendar
from cellwatch.sources import bounds, normalise, tags
from cellwatch.sources.aside import Aside
from cellwatch.sources.bounds import UNORDERED, Window
from cellwatch.sources.connection import Session, connected
from cellwatch.sources.normalise import KEY, MOST_AHEAD, Conventions
from cellwatch.sources.tables import joined_times
from cellwatch.sources.times import EARLIEST, Clock

SAMPLE_ROWS = 1000
POSTGRESQL_TIME_TYPES = (1082, 1114, 1184)  # date, timestamp, timestamptz


@dataclass
class Extract:
    """A window's parsed rows, which are held compactly until all are in: any of them may repeat any other."""

    block: Historian
    calendar: Calendar
    parts: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))  # by tag, or all in one
    aside: Aside = field(default_factory=Aside)
    form: str | None = None
    rows: int = 0

    @property
    def chunks(self) -> list[pd.DataFrame]:
        return [chunk for chunks in self.parts.values() for chunk in chunks if len(chunk)]

    @property
    def oldest(self) -> datetime | None:
        return min((chunk["time"].min() for chunk in self.chunks), default=None)

    def newest_by_cell(self) -> pd.Series:
        newest = [chunk.groupby("cell", observed=True)["time"].max().rename(index=str) for chunk in self.chunks]
        return pd.concat(newest).groupby(level=0).max() if newest else pd.Series()

    def readings(self) -> Iterator[pd.DataFrame]:
        """A batch of cells at a time. What this sets aside joins `aside`."""
        for cells in normalise.by_cells(self.chunks):
            parts = [self._readings(normalise.of_cells(chunks, cells)) for chunks in self.parts.values()]
            yield reduce(lambda left, right: left.merge(right, how="outer", on=KEY), parts)

    def _readings(self, samples: pd.DataFrame) -> pd.DataFrame:
        rows = normalise.settle(samples, self.aside)
        if period := self.block.period:
            rows = normalise.gather(
                rows, normalise.period_starts(rows["time"], period, self.calendar), self.block.rules
            )
        return rows.astype({"cell": "str"})


class Reader:
    def __init__(self, session: Session, block: Historian, config: Config) -> None:
        self.session, self.block = session, block
        self.calendar = Calendar(config.plant.zone, config.plant.shifts)
        zone = ZoneInfo(block.timezone) if block.timezone else None
        clock = Clock(self.calendar, zone, block.date_order or config.plant.date_order, block.dates_only)
        self.conventions = Conventions(clock, block.units, block.stages)
        self.source = _from_clause(block)
        self.names, self._endless = session.ask(self._describe)
        self.columns = {role: self._column(name) for role, name in block.columns.items() if role != "id"}
        self.key = [block.columns["id"]] if "id" in block.columns else session.ask(self._primary_key)
        self.columns |= {f"rank{at}": self._column(name) for at, name in enumerate(self.key)}

    def read(self, window: Window, form: str | None, now: datetime, most: int | None = None) -> Extract:
        query = self._select(*(self._fetchable(column).label(f"as_{role}") for role, column in self.columns.items()))
        query = query.where(*bounds.around(self.columns["time"], form, window)) if form else query
        extract, owners = Extract(self.block, self.calendar), tags.Owners()
        for chunk in self.session.chunks(query.limit(most)):
            raw = chunk.set_axis(list(self.columns), axis="columns")
            extract.rows += len(raw)
            extract.form = bounds.common_form([extract.form, bounds.form_of(pd.unique(raw["time"].to_numpy()))])
            if "time_of_day" in raw:
                raw["time"] = joined_times(raw.rename(columns={"time": "date", "time_of_day": "time"}))
            for part, rows in tags.by_indicator(raw, self.block, owners) if self.block.tags else [("", raw)]:
                extract.parts[part].append(self._parse(rows, part, window, now, extract.aside))
        return extract

    def sample_times(self) -> pd.Series:
        time = self._fetchable(self.columns["time"])
        query = self._select(time).where(time.is_not(None)).limit(SAMPLE_ROWS)
        return pd.Series(self.session.ask(lambda db: db.scalars(query).all()), dtype=object)

    def extent(self, form: str, now: datetime) -> tuple[int, pd.Series]:
        """How many rows have a likely time, and the first and last of those times."""
        time = self.columns["time"]
        likely = bounds.around(time, form, Window(EARLIEST, now + MOST_AHEAD))
        query = self._select(func.count(), func.min(time), func.max(time)).where(*likely)
        found = self.session.ask(lambda db: tuple(db.execute(query).one()))
        return found[0], self.conventions.clock.read(pd.Series(found[1:], dtype=object))

    def has_rows_before(self, moment: datetime, form: str) -> bool:
        time = self.columns["time"]
        query = self._select(time).where(time >= bounds.bound(form, EARLIEST), time < bounds.bound(form, moment))
        return self.session.ask(lambda db: db.execute(query.limit(1)).first()) is not None

    def _select(self, *columns: Any) -> Select[Any]:
        query = select(*columns).select_from(self.source)
        return query.where(tags.is_wanted(self.columns["tag"], self.block)) if self.block.tags else query

    def _parse(self, raw: pd.DataFrame, part: str, window: Window, now: datetime, aside: Aside) -> pd.DataFrame:
        keys = normalise.parse_keys(raw, self.conventions.clock, aside)
        keys = keys[is_within(keys["time"], window)]
        samples = normalise.parse_values(raw, keys, self.conventions, aside)
        if "quality" in raw:
            quality = raw["quality"][samples.index]
            bad = tags.is_bad(quality, self.block)
            aside.add(samples, bad, "bad_quality", part, samples[part])
            samples[part] = samples[part].mask(bad)  # the row stays, so that it clears a value that was once good
        early = normalise.is_early(samples, now, aside)
        return samples[~early] if early.any() else samples

    def _describe(self, db: Connection) -> tuple[list[str], set[str]]:
        """The columns' names, and those that can hold PostgreSQL's infinite times."""
        nothing: Select[Any] = select(literal_column("*")).select_from(self.source).where(text("1 = 0"))
        with db.execute(nothing) as result:
            described = result.cursor.description if db.dialect.name == "postgresql" else ()
            return list(result.keys()), {name for name, kind, *_ in described if kind in POSTGRESQL_TIME_TYPES}

    def _fetchable(self, values: Any) -> Any:
        """One placeholder such as -infinity, which Python cannot hold, would fail the whole read."""
        is_finite = values.between(literal_column("'0002-01-01'"), literal_column("'9999-01-01'"))
        return case((is_finite, values)) if values.name in self._endless else values

    def _column(self, name: str) -> Any:
        found = [name] if name in self.names else [known for known in self.names if known.lower() == name.lower()]
        if not found:
            raise CellwatchError(
                "There is no column %(name)s. The nearest is %(nearest)s.", name=name, nearest=nearest(name, self.names)
            )
        return column(found[0])

    def _primary_key(self, db: Connection) -> list[str]:
        """A view, a query or a copied table has none, but may still have its `id`."""
        key: list[str] = []
        if self.block.table:
            try:
                key = inspect(db).get_pk_constraint(self.source.name, self.source.schema)["constrained_columns"]
            except (NoSuchTableError, NotImplementedError):
                key = []
        mapped = {self.block.columns.get(role, "").lower() for role in ("cell", "time", "time_of_day", "tag")}
        return [name for name in key or [n for n in self.names if n.lower() == "id"] if name.lower() not in mapped]


@contextmanager
def opened(block: Historian, config: Config) -> Iterator[Reader]:
    with connected(block, block.timeout_seconds) as session:
        yield Reader(session, block, config)


def is_within(times: pd.Series, window: Window) -> np.ndarray:
    """Rows without a time belong to the window that has no start."""
    within = np.ones(len(times), dtype=bool)
    if window.since:
        within &= (times >= window.since).to_numpy()
    if window.until:
        within &= ~(times >= window.until).to_numpy()
    return within


def can_bound(form: str | None) -> bool:
    return form not in (None, UNORDERED)


def _from_clause(block: Historian) -> Any:
    if block.query:
        query = block.query.strip().rstrip(";").replace(":", r"\:")  # a colon is no parameter of ours
        return text(f"({query}\n) historian_rows")
    schema, _, name = (block.table or "").rpartition(".")
    return table(name, schema=schema or None)
