"""An engineer's work on ranges: what stands, what a change would flag, and making it."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import pandas as pd
from sqlalchemy import Connection

from cellwatch.errors import CellwatchError
from cellwatch.jobs.history import load_potline
from cellwatch.jobs.labelling import EARLIEST
from cellwatch.jobs.refresh import refresh
from cellwatch.jobs.scopes import cells_in, check_dates
from cellwatch.jobs.service import Service
from cellwatch.plant.indicators import INDICATORS, SHOWN_ORDER
from cellwatch.plant.layout import Scope, natural_order
from cellwatch.plant.potline import Potline
from cellwatch.plant.ranges import Range, fit_limits, is_enough, is_outside
from cellwatch.plant.status import LOOK_BACK
from cellwatch.store import audit, ranges, readings
from cellwatch.store.tables import utc_now

PREVIEW_READINGS = 10_000  # a larger scope is sampled by cell
NEWER_THAN_ANY = 2**31
RESENT_WITHIN = timedelta(minutes=5)


class Standing(NamedTuple):
    """A range in force, and those of the same indicator, scope and stage that it hides, strongest first."""

    entry: Range
    hidden: list[Range]
    overridden_config: Range | None


class Flagged(NamedTuple):
    readings: int
    cells: int  # whose newest value is outside


@dataclass(frozen=True)
class Preview:
    """Recent values held against the ranges as they stand, and as they would with the change."""

    values: pd.Series
    until: datetime | None
    cells: int
    sampled_cells: int
    measured_cells: int  # of the sampled
    outranked_cells: int  # which keep a range of their own
    before: Flagged
    after: Flagged
    fitted: tuple[float, float] | None
    former: tuple[float, float] | None  # the limits that most of the values are held against today
    configured: Range | None  # which the change would override


def standing(potline: Potline, moment: datetime) -> list[Standing]:
    rivals: dict[tuple[str, str, Scope], list[Range]] = {}
    for entry in sorted(potline.ranges, key=lambda entry: entry.precedence, reverse=True):
        if (not entry.since or entry.since <= moment) and (not entry.until or moment < entry.until):
            rivals.setdefault((entry.indicator, entry.stage, entry.scope), []).append(entry)
    found = (Standing(best, hidden, _overridden_config(potline, best)) for best, *hidden in rivals.values())
    return sorted(found, key=lambda each: _order(each.entry))


def scheduled(potline: Potline, moment: datetime) -> list[Range]:
    ahead = (entry for entry in potline.ranges if entry.since and entry.since > moment and not entry.until)
    return sorted(ahead, key=_order)


def ended(potline: Potline, moment: datetime, count: int = 10) -> list[Range]:
    """The last entered of those that now judge only past readings."""
    return [entry for entry in potline.ranges if entry.until and entry.until <= moment and _has_held(entry)][::-1][
        :count
    ]


def preview(service: Service, entry: Range) -> Preview:
    _check(entry)
    with service.store.read() as db:
        potline, newest = load_potline(service, db), readings.newest_time(db)
        cells = cells_in(service.layout, readings.cell_names(db), entry.scope)
        sample = readings.sample_of_cells(db, LOOK_BACK, PREVIEW_READINGS, among=cells)
        recent = potline.annotate(readings.load(db, sample, since=newest - LOOK_BACK if newest else None))
    measured = recent[(recent["stage"] == entry.stage) & ~recent["outage"] & recent[entry.indicator].notna()]
    values, moment = measured[entry.indicator], max(entry.since or EARLIEST, utc_now())
    changed = replace(potline, ranges=[*potline.ranges, replace(entry, entered_at=utc_now(), id=NEWER_THAN_ANY)])
    as_if_then = measured.assign(time=pd.Timestamp(moment))
    before, after = (each.limits(as_if_then, entry.indicator) for each in (potline, changed))
    kept_own = (after["lower"] != entry.lower) | (after["upper"] != entry.upper)
    return Preview(
        values=values,
        until=newest,
        cells=len(cells),
        sampled_cells=len(sample),
        measured_cells=measured["cell"].nunique(),
        outranked_cells=measured["cell"][kept_own].nunique(),
        before=_flagged(measured["cell"], values, before),
        after=_flagged(measured["cell"], values, after),
        fitted=fit_limits(entry.indicator, values) if is_enough(measured["time"]) else None,
        former=next(iter(before[["lower", "upper"]].value_counts().index), None),
        configured=_overridden_config(potline, entry),
    )


def set_range(service: Service, entry: Range, reason: str = "") -> None:
    """Sent twice, it is stored once."""
    _check(entry)
    with service.store.write() as db:
        cells_in(service.layout, readings.cell_names(db), entry.scope)
        if not any(_is_resent(entry, last) for last in ranges.all_entries(db)[-1:]):
            ranges.add(db, entry)
            _record(db, entry.author, "range.set", entry, since=entry.since, reason=reason)
    refresh(service)


def confirm_range(service: Service, seen: Range, who: str) -> None:
    """`seen` has the limits on the engineer's page, which a fit may have replaced since."""
    with service.store.write() as db:
        potline = load_potline(service, db)
        entry = next((each for each, *_ in standing(potline, utc_now()) if _are_rivals(each, seen)), None)
        if not entry or (entry.lower, entry.upper) != (seen.lower, seen.upper):
            raise CellwatchError("This range has changed since the page was opened. Look at it again.")
        if not entry.provisional:
            return
        # As the newest entry, it would otherwise outrank the ended ones in the weeks when those held.
        ends = [each.until for each in potline.ranges if _are_rivals(each, entry) and _has_held(each) and each.until]
        ranges.add(db, replace(entry, origin="engineer", author=who, since=max(ends, default=None)))
        _record(db, who, "range.confirm", entry)
    refresh(service)


def end_range(service: Service, range_id: int, who: str, *, withdraw: bool = False) -> None:
    """Ended, it still judges the readings up to now. Withdrawn, it is as if it had never been entered."""
    with service.store.write() as db:
        entry = next((each for each in ranges.all_entries(db) if each.id == range_id), None)
        if not entry or entry.origin != "engineer":
            raise CellwatchError("Only a range that an engineer entered can be ended.")
        start = entry.since or EARLIEST
        until = start if withdraw else max(start, utc_now())
        if entry.until and entry.until <= until:
            return
        ranges.end(db, range_id, until)
        _record(db, who, "range.withdraw" if until == start else "range.end", entry)
    refresh(service)


def _check(entry: Range) -> None:
    least, most = INDICATORS[entry.indicator].possible
    if not (math.isfinite(entry.lower) and math.isfinite(entry.upper) and entry.lower < entry.upper):
        raise CellwatchError("The lower limit must be a number below the upper limit.")
    if entry.upper < least or entry.lower > most:
        raise CellwatchError(
            "No possible value (%(least)s to %(most)s) is in this range. Check the unit.", least=least, most=most
        )
    if entry.lower < 0 or entry.upper > most:  # a lost decimal point would quietly switch a limit off
        raise CellwatchError("A limit of this indicator is between 0 and %(most)s.", most=most)
    check_dates(entry.since)


def _is_resent(entry: Range, last: Range) -> bool:
    is_fresh = last.entered_at is not None and utc_now() - last.entered_at < RESENT_WITHIN
    return is_fresh and replace(last, id=None, entered_at=None) == entry


def _flagged(cells: pd.Series, values: pd.Series, limits: pd.DataFrame) -> Flagged:
    outside = is_outside(values, limits["lower"], limits["upper"])
    return Flagged(int(outside.sum()), int(outside.groupby(cells).last().sum()))


def _overridden_config(potline: Potline, entry: Range) -> Range | None:
    configured = (each for each in potline.ranges if each.origin == "config" and entry.origin == "engineer")
    return next((each for each in configured if _are_rivals(each, replace(entry, scope=Scope()))), None)


def _are_rivals(one: Range, other: Range) -> bool:
    return (one.indicator, one.stage, one.scope) == (other.indicator, other.stage, other.scope)


def _has_held(entry: Range) -> bool:
    return entry.until != (entry.since or EARLIEST)


def _order(entry: Range) -> tuple[object, ...]:
    return SHOWN_ORDER.index(entry.indicator), entry.stage, entry.scope.depth, natural_order(entry.scope.name)


def _record(db: Connection, who: str, action: str, entry: Range, **more: object) -> None:
    limits = {"indicator": entry.indicator, "lower": entry.lower, "upper": entry.upper, "stage": entry.stage}
    audit.record(db, who, action, **limits, level=entry.scope.level, place=entry.scope.name, **more)
