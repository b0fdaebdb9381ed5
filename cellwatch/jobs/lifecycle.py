"""An engineer's record of what happened: cells' stages, outages and planned changes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import pandas as pd
from sqlalchemy import Connection

from cellwatch.errors import CellwatchError
from cellwatch.jobs.refresh import refresh
from cellwatch.jobs.scopes import cells_in, check_dates
from cellwatch.jobs.service import Service
from cellwatch.plant.layout import Scope, natural_order
from cellwatch.plant.life import Event, Phase, Stage, StageChange, phases
from cellwatch.plant.potline import Potline
from cellwatch.plant.status import CellStatus
from cellwatch.plant.visits import is_mostly_stale
from cellwatch.store import audit, life, readings, runs, states, status


def life_of(service: Service, db: Connection, cell: str) -> list[tuple[Phase | None, StageChange | None]]:
    """In order. A start-up that ended by itself has no entry, and an entry that another replaced has no phase."""
    changes = [change for change in life.all_stage_changes(db) if change.cell == cell]
    lived = {phase.since: phase for phase in phases(changes, timedelta(days=service.config.plant.startup_days))}
    last_word_first = sorted(changes, key=lambda change: (not change.from_source, change.id or 0), reverse=True)
    entered = [(change.since, lived.pop(change.since, None), change) for change in last_word_first]
    every = [*entered, *((since, phase, None) for since, phase in lived.items())]
    return [(phase, change) for _, phase, change in sorted(every, key=lambda each: each[0])]


def not_running(potline: Potline, now: datetime) -> list[Phase]:
    current = {phase.cell: phase for phase in potline.phases if phase.since <= now}
    return [current[cell] for cell in sorted(current, key=natural_order) if current[cell].stage != "running"]


def silent_cells(statuses: Sequence[CellStatus], now: datetime) -> list[CellStatus]:
    """Silent while the others report, and so perhaps stopped without anybody saying so."""
    silent = [each for each in statuses if each.condition(now) == "stale" and not each.outage]
    return [] if is_mostly_stale(statuses, now) else silent


def set_stage(service: Service, cells: Sequence[str], stage: Stage, since: datetime, who: str) -> None:
    """For all of the cells or none. It replaces an engineer's entry for the same cell and time."""
    check_dates(since)
    with service.store.write() as db:
        if unknown := sorted(set(cells) - set(readings.cell_names(db))):
            raise CellwatchError("There is no cell %(cell)s.", cell=", ".join(unknown))
        earlier = {each.cell: each for each in life.all_stage_changes(db) if each.since == since and each.author}
        for cell in dict.fromkeys(cells):
            if (same_time := earlier.get(cell)) and same_time.id:
                if same_time.stage == stage:
                    continue
                life.remove_stage_change(db, same_time.id)
            life.add_stage_change(db, StageChange(cell, since, stage, who))
            audit.record(db, who, "stage.set", cell=cell, stage=stage, since=since)
        _score_again(db, cells, who)
    refresh(service)


def remove_stage(service: Service, change_id: int, who: str) -> None:
    with service.store.write() as db:
        change = next((each for each in life.all_stage_changes(db) if each.id == change_id), None)
        if not change:
            raise CellwatchError("This entry has already been removed.")
        if change.from_source:
            raise CellwatchError(
                "This stage comes from a source. Correct it there, or enter another for the same time."
            )
        life.remove_stage_change(db, change_id)
        audit.record(db, who, "stage.remove", cell=change.cell, stage=change.stage, since=change.since)
        _score_again(db, [change.cell], who)
    refresh(service)


def add_event(service: Service, event: Event) -> None:
    """Sent twice, it is stored once."""
    _check(event)
    with service.store.write() as db:
        cells = cells_in(service.layout, readings.cell_names(db), event.scope)
        if event in (replace(each, id=None) for each in life.all_events(db)):
            return
        life.add_event(db, event)
        _record(db, event.author, "event.add", event)
        _score_again(db, cells, event.author)
    refresh(service)


def end_outage(service: Service, event_id: int, until: datetime, who: str) -> None:
    with service.store.write() as db:
        ended = replace(_event(db, event_id), until=until)
        _check(ended)
        life.end_outage(db, event_id, until)
        _record(db, who, "event.end", ended)
        _score_again(db, _cells_still_in(service, db, ended.scope), who)
    refresh(service)


def remove_event(service: Service, event_id: int, who: str) -> None:
    with service.store.write() as db:
        event = _event(db, event_id)
        life.remove_event(db, event_id)
        _record(db, who, "event.remove", event)
        _score_again(db, _cells_still_in(service, db, event.scope), who)
    refresh(service)


def _event(db: Connection, event_id: int) -> Event:
    if event := next((each for each in life.all_events(db) if each.id == event_id), None):
        return event
    raise CellwatchError("This entry has already been removed.")


def _check(event: Event) -> None:
    check_dates(event.since, event.until)
    if event.until and event.kind == "change":
        raise CellwatchError("A planned change has no end. Enter a second change for the day when it is taken back.")
    if event.until and event.until <= event.since:
        raise CellwatchError("An outage must end after it begins.")


def _cells_still_in(service: Service, db: Connection, scope: Scope) -> list[str]:
    """Maybe none: the layout can have changed since the event was entered."""
    return [cell for cell in readings.cell_names(db) if service.layout.covers(scope, cell)]


def _score_again(db: Connection, cells: Sequence[str], who: str) -> None:
    """Each cell's newest state rests on a past that has just changed. Earlier states stay as operators saw them."""
    concerned = set(cells)
    newest = [(each.cell, each.time, each.time) for each in status.of_all(db) if each.cell in concerned and each.state]
    if newest:
        states.await_scoring(db, pd.DataFrame(newest, columns=["cell", "first", "last"]))
        runs.request(db, "score", who)


def _record(db: Connection, who: str, action: str, event: Event) -> None:
    when = {"since": event.since, "until": event.until}
    audit.record(
        db, who, action, kind=event.kind, level=event.scope.level, place=event.scope.name, **when, note=event.note
    )
