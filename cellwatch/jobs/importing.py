"""Importing a file, or previewing what an import would do. The command and the upload page both come here."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import time, timedelta
from typing import IO

import pandas as pd

from cellwatch.config.historian import FILES
from cellwatch.jobs.refresh import refresh
from cellwatch.jobs.service import Service
from cellwatch.jobs.sync import loads_are_complete
from cellwatch.language import _
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.words import listing
from cellwatch.sources import advice, aside, normalise
from cellwatch.sources.files import Options, ParsedFile
from cellwatch.sources.headers import units_of
from cellwatch.sources.normalise import KEY
from cellwatch.store import audit, early_rows, intake, labels, readings, runs, set_aside, sources
from cellwatch.store.tables import utc_now

SAMPLE_ROWS = 10
NAMED_AT_MOST = 12


@dataclass
class Import:
    """What a file holds and, once `store` has run, what became of it."""

    service: Service
    name: str
    file: ParsedFile
    batches: list[pd.DataFrame]
    early: pd.DataFrame
    rejected: pd.DataFrame
    new_cells: list[str]
    saved: intake.Saved = field(default_factory=intake.Saved)
    hidden: int = 0
    superseded: int = 0

    @property
    def rows(self) -> int:
        return sum(map(len, self.batches))

    @property
    def is_empty(self) -> bool:
        return not self.rows and self.early.empty

    @property
    def sample(self) -> pd.DataFrame:
        return pd.concat(batch.sort_index().head(SAMPLE_ROWS) for batch in self.batches).sort_index().head(SAMPLE_ROWS)

    @property
    def span(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        return min(batch["time"].min() for batch in self.batches), max(batch["time"].max() for batch in self.batches)

    @property
    def titles(self) -> dict[str, str]:
        """What the file calls each field."""
        headers = (table.header for table in self.file.tables)
        return {name: header.titles[at] for header in headers for name, at in header.places.items()}

    def rejected_first(self, count: int) -> pd.DataFrame:
        """Zeros, which are routine, come last."""
        return self.rejected.sort_values("reason", key=lambda reason: reason == "zero", kind="stable").head(count)

    def store(self, who: str) -> None:
        """Call `finish` after the last file."""
        if self.file.kind == "labels":
            self._store_labels(who)
        else:
            self._store_readings()
        set_aside.replace(self.service.store, self.name, aside.listed(self.rejected, self.service.calendar), None, None)
        if self.saved.new or self.saved.corrected:
            with self.service.store.write() as db:
                counts = {"new": self.saved.new, "corrected": self.saved.corrected}
                audit.record(db, who, f"import.{self.file.kind}", file=self.name, **counts)

    def outcome(self) -> str:
        counts = self.saved.written_out()
        if self.file.kind == "labels":
            return _("%(new)s new labels; %(unchanged)s were known.", **counts)
        return _("%(new)s new readings, %(corrected)s corrected, %(unchanged)s unchanged.", **counts)

    def remarks(self) -> Iterator[str]:
        """How the file was read."""
        tables = self.file.tables
        if ignored := dict.fromkeys(title for table in tables for title in table.header.ignored):
            yield _("Ignored columns: %(names)s.", names=listing(ignored))
        if self.file.ignored_sheets:
            yield _("Ignored sheets: %(names)s.", names=listing(self.file.ignored_sheets))
        if len(tables) > 1:
            yield _("Sheets read: %(names)s.", names=listing(table.sheet for table in tables))
        if totals := [str(line) for table in tables for line in table.totals]:
            yield _("Lines skipped as totals, titles or headers: %(lines)s.", lines=_some(totals))
        if days := [str(table.title_date) for table in tables if table.title_date]:
            yield _("The rows have no date of their own, and are taken as of %(days)s.", days=_some(days))
        if renamed := [f"{written} → {cell}" for written, cell in self.file.renamed.items()]:
            yield _("Cells that had lost their leading zeros: %(cells)s.", cells=_some(renamed))

    def warnings(self) -> Iterator[str]:
        if self.new_cells and self.file.kind == "labels":
            yield _("Labels wait for cells that have no readings: %(cells)s.", cells=_some(self.new_cells))
        elif self.new_cells:
            yield _("Cells that were not known before: %(cells)s.", cells=_some(self.new_cells))
        if (self.rejected["reason"] == "repeated").sum() > self.rows / 2:
            yield _(
                "Many rows repeat a cell and time, and only the last of each is kept. If a column such as the shift "
                "or the room tells them apart, write it into the time or the cell."
            )
        if self.superseded:
            count = format(self.superseded, ",")
            yield _("Labels that were corrected or withdrawn since, and stay so: %(count)s.", count=count)
        if self._has_dates_as_midnights():
            yield _(
                "Every time is 00:00, which is in the production day before. If they are dates, leave out the 00:00."
            )
        if self.hidden:
            count = format(self.hidden, ",")
            yield _("Values hidden because a historian has others, and it wins: %(count)s.", count=count)
        units = units_of(self.file.tables[0].header, self.file.options.units)
        for name, indicator in INDICATORS.items():
            unit = advice.better_unit(advice.measured(self.file.chunks, name), indicator, units.get(name))
            if unit:
                yield _(
                    "Most values of %(name)s are impossible. If they are in %(unit)s, end the header with (%(unit)s).",
                    name=name,
                    unit=unit,
                )

    def _has_dates_as_midnights(self) -> bool:
        calendar = self.service.calendar
        opens_later = calendar.shifts[0] != time(0)
        return opens_later and self.rows > 0 and all(advice.is_all_midnight(b["time"], calendar) for b in self.batches)

    def _store_labels(self, who: str) -> None:
        with self.service.store.write() as db:
            new = sum(labels.append_unseen(db, batch, who) for batch in self.batches)
        self.saved = intake.Saved(new=new, unchanged=self.rows - new)
        if self.saved.unchanged:
            with self.service.store.read() as db:
                in_force = labels.in_force(db)[[*labels.KEY, "label"]]
            self.superseded = self.rows - sum(len(batch.merge(in_force)) for batch in self.batches)

    def _store_readings(self) -> None:
        store = self.service.store
        with store.write() as db:
            sources.set_precedence(db, [block.name for block in self.service.config.historian])
            if len(self.early):
                early_rows.hold(db, self.early)
        for batch in self.batches:
            self.saved += intake.save(store, FILES, batch, blank_keeps=True)
            self.hidden += self._count_hidden(batch) if self.service.config.historian else 0

    def _count_hidden(self, batch: pd.DataFrame) -> int:
        since, until = batch["time"].min(), batch["time"].max() + timedelta(seconds=1)
        with self.service.store.read() as db:
            merged = readings.load(db, batch["cell"].unique().tolist(), since, until).set_index(KEY)
        given = batch.set_index(KEY).drop(columns="stage", errors="ignore")
        return int((given.notna() & (given != merged.reindex(given.index)[given.columns])).sum().sum())


def read_file(service: Service, kind: str, name: str, content: IO[bytes], options: Options) -> Import:
    """Stores nothing, so a file that is refused leaves no trace."""
    with service.store.read() as db:
        known = set(readings.cell_names(db))
    file, now = ParsedFile(content, name, kind, service.config.plant, options, known), utc_now()
    batches, early = [], [pd.DataFrame()]
    for batch in [file.labels(now)] if kind == "labels" else file.readings():
        ahead = normalise.is_early(batch, now, file.aside)
        batches += [] if ahead.all() else [batch[~ahead]]
        early += [batch[ahead]] if ahead.any() else []
    cells = {cell for batch in batches for cell in batch["cell"].unique()}
    new_cells = sorted(cells - known) if known or kind == "labels" else []
    return Import(service, name, file, batches, pd.concat(early), file.rejected(), new_cells)


def finish(service: Service, who: str) -> None:
    refresh(service, fit_ranges=loads_are_complete(service))
    with service.store.write() as db:
        runs.request(db, "score", who)


def _some(names: list[str]) -> str:
    return listing([*names[:NAMED_AT_MOST], "…"] if len(names) > NAMED_AT_MOST else names)
