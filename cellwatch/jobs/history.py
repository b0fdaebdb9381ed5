"""Stored readings together with what held for them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta

import pandas as pd
from sqlalchemy import Connection

from cellwatch.jobs.service import Service
from cellwatch.plant.life import Event, phases
from cellwatch.plant.potline import Potline
from cellwatch.plant.ranges import PAPER_RANGES, Range
from cellwatch.store import life, ranges, readings
from cellwatch.store.tables import utc_now


def load_potline(service: Service, db: Connection) -> Potline:
    config = service.config
    configured = [Range(name, *limits, origin="config") for name, limits in config.ranges.items()]
    configured += [Range(name, *limits, "config", stage="start-up") for name, limits in config.startup_ranges.items()]
    return Potline(
        layout=service.layout,
        ranges=[*PAPER_RANGES.values(), *configured, *ranges.all_entries(db)],
        phases=list(phases(life.all_stage_changes(db), timedelta(days=config.plant.startup_days))),
        events=_from_their_days_start(service, life.all_events(db)),
    )


def _from_their_days_start(service: Service, events: list[Event]) -> list[Event]:
    """A day's reading is stamped at the day's start, so an outage from 10:00 to 14:00 would otherwise miss it."""
    begun = {event.since for event in events if event.kind == "outage" and event.since <= utc_now()}
    starts = dict(zip(begun, service.calendar.day_starts(pd.Series(list(begun))), strict=True)) if begun else {}
    return [
        replace(each, since=starts.get(each.since, each.since)) if each.kind == "outage" else each for each in events
    ]


def whole_histories(service: Service) -> Iterator[pd.DataFrame]:
    """All readings, annotated, a batch of whole cells at a time."""
    with service.store.read() as db:
        potline, batches = load_potline(service, db), readings.batches(db)
    for cells in batches:
        with service.store.read() as db:
            batch = readings.load(db, cells)
        yield potline.annotate(batch)


def recent(db: Connection, load: Callable[..., pd.DataFrame], span: timedelta) -> pd.DataFrame:
    """At least the last `span` of each cell's readings or states, also for a cell that fell silent long ago."""
    windows = [load(db, cells, since) for cells, since in readings.recent_windows(db, span)] or [load(db, [])]
    return pd.concat(windows).sort_values(readings.KEY, ignore_index=True) if len(windows) > 1 else windows[0]
