"""Syncing one historian: a trailing window every time, and now and then a full pass that can be resumed."""

import hashlib
import logging
import math
import time
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

import pandas as pd
from pydantic import BaseModel

from cellwatch.errors import CellwatchError
from cellwatch.jobs.service import Service
from cellwatch.language.messages import Message, joined
from cellwatch.sources import aside, bounds
from cellwatch.sources.advice import unit_advice
from cellwatch.sources.bounds import Window
from cellwatch.sources.historian import Extract, Reader, can_bound, is_within
from cellwatch.sources.normalise import KEY, period_starts
from cellwatch.store import health, intake, set_aside
from cellwatch.store.tables import utc_now

SMALL_TABLE_ROWS = 50_000  # read whole at every sync, which takes well under a second
WINDOW_ROWS = 1_000_000
MOST_WINDOWS = 24  # with no index on time each window costs a scan, so their number must not grow with the table

log = logging.getLogger(__name__)


class Progress(BaseModel):
    settings: str = ""  # digests of the block, and of its part that decides a row's cell and time
    placing: str = ""
    is_moving: bool = False  # the placing has changed, so the pass withdraws rows from their old places
    form: str | None = None
    oldest: datetime | None = None
    newest: datetime | None = None
    usual_newest: datetime | None = None  # of most cells, so that one stray date cannot move the trailing window
    pending: list[Window] = []  # what is left of the full pass, newest first
    pass_rows: int = 0
    passed_at: datetime | None = None


class SourceSync:
    def __init__(self, service: Service, reader: Reader) -> None:
        self.service, self.reader, self.block, self.now = service, reader, reader.block, utc_now()
        self.saved, self.set_aside, self.advice = intake.Saved(), Counter[str](), dict[str, str]()
        with service.store.read() as db:
            self.progress = self._under_present_settings(Progress(**health.progress(db, self.block.name)))

    def run(self, full: bool, deadline: float) -> str:
        since = None
        if full or self._is_pass_due():
            self.progress.pending, self.progress.pass_rows = self._plan_pass(), 0
            self._continue_pass()
        else:
            self._load(window := self._trailing_window())
            since = None if self.progress.pending else window.since
        while self.progress.pending and time.monotonic() < deadline:
            self._continue_pass()
        return self._summary(since)

    def _under_present_settings(self, progress: Progress) -> Progress:
        block, plant = self.block, self.service.config.plant
        key_columns = [block.columns.get(role) for role in ("cell", "time", "time_of_day")]
        order = block.date_order or plant.date_order
        placing = _digest(key_columns, block.timezone, order, block.dates_only, block.period, plant.shifts)
        settings = _digest(placing, block.model_dump(exclude={"url", "password"}), block.address.database)
        if settings == progress.settings:
            return progress
        is_moving = progress.is_moving or progress.placing not in ("", placing)
        oldest = None if is_moving else progress.oldest
        return Progress(settings=settings, placing=placing, is_moving=is_moving, oldest=oldest)

    def _is_pass_due(self) -> bool:
        progress = self.progress
        if not can_bound(progress.form) or not progress.usual_newest:
            return True
        if progress.pending:
            return False
        age = self.now - progress.passed_at if progress.passed_at else timedelta.max
        is_recent = timedelta() <= age < timedelta(hours=self.block.full_pass_hours)
        return not is_recent or progress.pass_rows <= SMALL_TABLE_ROWS

    def _trailing_window(self) -> Window:
        newest = min(self.progress.usual_newest or self.now, self.now)
        return Window(self.service.calendar.day_start(newest - timedelta(days=self.block.trailing_days)))

    def _plan_pass(self) -> list[Window]:
        self.progress.usual_newest = self.progress.newest = None
        form = self.progress.form = self.progress.form or bounds.form_of(self.reader.sample_times())
        if not form or not can_bound(form):
            return [Window()]
        rows, ends = self.reader.extent(form, self.now)
        if rows <= WINDOW_ROWS or ends.isna().any():
            return [Window()]
        cuts = pd.date_range(*ends, periods=min(math.ceil(rows / WINDOW_ROWS), MOST_WINDOWS) + 1)[1:-1]
        days = sorted({self.service.calendar.day_start(cut) for cut in cuts})
        return [Window(*edges) for edges in pairwise([None, *days, None])][::-1]

    def _continue_pass(self) -> None:
        if (window := self.progress.pending[0]) != Window():
            since = window.since.astimezone(self.service.calendar.zone).date() if window.since else "its first row"
            log.info("Reading %s back to %s.", self.block.name, since)
        self._load(window, is_of_pass=True)

    def _load(self, window: Window, is_of_pass: bool = False) -> None:
        progress = self.progress
        extract = self.reader.read(window, progress.form, self.now)
        if window == Window():
            progress.form = extract.form
        elif extract.form not in (None, progress.form):  # the bounds cannot be trusted, and may have missed rows
            progress.pending, progress.pass_rows = [Window()], 0
            return self._load(Window(), is_of_pass=True)
        self._store(extract, window, withdraws=is_of_pass and progress.is_moving)
        if window == Window() and not extract.chunks and self.set_aside.keys() & {"no_time", "no_cell"}:
            raise CellwatchError("No row has a usable cell and time. `cellwatch check` shows what they hold.")
        self._advance(extract, is_of_pass)
        with self.service.store.write() as db:
            health.save_progress(db, self.block.name, progress.model_dump(mode="json"), progress.newest)
        return None

    def _store(self, extract: Extract, window: Window, withdraws: bool) -> None:
        store, name, partly_purged = self.service.store, self.block.name, self._partly_purged(extract, window)
        keys = []
        for readings in extract.readings():
            whole = readings if partly_purged is None else readings[readings["time"] != partly_purged]
            self.saved += intake.save(store, name, whole)
            keys += [readings[KEY]] if withdraws else []
        if keys and extract.oldest:
            since = window.since or extract.oldest - timedelta(days=1, seconds=-1)
            intake.keep_only(store, name, pd.concat(keys), since, window.until)
        entries = extract.aside.entries()
        entries = entries[is_within(entries["time"], window)]
        set_aside.replace(store, name, aside.listed(entries, self.service.calendar), *window)
        self.set_aside.update(entries["reason"].value_counts().to_dict())
        self.advice |= unit_advice(extract.chunks, self.block.units)

    def _partly_purged(self, extract: Extract, window: Window) -> datetime | None:
        """The period that the historian has begun to purge: gathering what is left of it would spoil what is stored."""
        progress, oldest, period = self.progress, extract.oldest, self.block.period
        if not period or not oldest or not progress.oldest or oldest <= progress.oldest:
            return None
        if window.since and self.reader.has_rows_before(window.since, progress.form or ""):
            return None
        start = period_starts(pd.Series([oldest]), period, self.service.calendar).iloc[0]
        with self.service.store.read() as db:
            return start if intake.has_rows_at(db, self.block.name, start) else None

    def _advance(self, extract: Extract, is_of_pass: bool) -> None:
        progress = self.progress
        if len(newest := extract.newest_by_cell()):
            usual = newest.quantile(0.9, interpolation="lower")
            progress.oldest = min(filter(None, (progress.oldest, extract.oldest)))
            progress.newest = max(filter(None, (progress.newest, newest.max())))
            progress.usual_newest = max(filter(None, (progress.usual_newest, usual)))
        if is_of_pass:
            progress.pending, progress.pass_rows = progress.pending[1:], progress.pass_rows + extract.rows
            if not progress.pending:
                progress.passed_at, progress.is_moving = self.now, False

    def _summary(self, since: datetime | None) -> str:
        counts = self.saved.written_out()
        sentences: list[str] = [Message("%(new)s new, %(corrected)s corrected, %(unchanged)s unchanged.", **counts)]
        for reason, count in self.set_aside.most_common():
            why = Message(aside.REASONS[reason])
            sentences.append(Message("Set aside %(count)s (%(why)s).", count=f"{count:,}", why=why))
        sentences += self.advice.values()
        if since:
            day = since.astimezone(self.service.calendar.zone).date()
            sentences.append(
                Message("Changes before %(day)s wait for the next full pass, or `cellwatch sync --full`.", day=day)
            )
        if self.progress.pending:
            sentences.append(Message("Older rows follow at the next sync."))
        return joined(sentences)


def _digest(*settings: Any) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]
