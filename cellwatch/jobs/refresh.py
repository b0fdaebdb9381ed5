"""Bringing ranges and statuses up to date. Call it after any change to readings, states, ranges, stages or events."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import pandas as pd

from cellwatch.jobs.history import load_potline, recent
from cellwatch.jobs.service import Service
from cellwatch.plant.potline import Potline
from cellwatch.plant.ranges import MISFIT_SHARE, PAPER_RANGES, Proposal, Range, fit_limits, is_enough, is_outside
from cellwatch.plant.status import LOOK_BACK
from cellwatch.plant.summary import patience_for, summarise
from cellwatch.store import audit, ranges, readings, states, status
from cellwatch.store.tables import utc_now

FITTING_SPAN = timedelta(days=180)
FITTING_READINGS = 200_000  # a larger plant is sampled by cell

log = logging.getLogger(__name__)


def refresh(service: Service, *, fit_ranges: bool = False) -> None:
    """Pass `fit_ranges` when a load of readings is complete: half a load would be a poor basis for limits."""
    if fit_ranges:
        _review_paper_ranges(service)
    while not _try_to_refresh(service):
        pass


def _try_to_refresh(service: Service) -> bool:
    """False if another refresh came between, which may have seen less than this one, or more."""
    with service.store.read() as db:
        version, cells, potline = status.version(db), readings.cell_names(db), load_potline(service, db)
        values, scored = potline.annotate(recent(db, readings.load, LOOK_BACK)), recent(db, states.load, LOOK_BACK)
    patience = patience_for(values, service.config.plant.stale_after_hours)
    statuses = summarise(potline, cells, values, scored, utc_now(), patience)
    proposals = list(_proposals(potline, values))
    with service.store.write() as db:
        ranges.replace_proposals(db, proposals)
        return status.replace(db, statuses, after=version)


def _proposals(potline: Potline, values: pd.DataFrame) -> Iterator[Proposal]:
    """Recent values are held against today's plant-wide range, so a proposal goes as soon as it is taken up."""
    ordinary = values[values["ordinary"] & (values["time"] > values["time"].max() - LOOK_BACK)]
    for name in potline.ranged_indicators:
        limits = potline.limits(ordinary.assign(time=pd.Timestamp(utc_now())), name)
        judged = ordinary[name].notna() & (limits["depth"] == 0)
        flagged = is_outside(ordinary[name], limits["lower"], limits["upper"])[judged].mean()
        if is_enough(ordinary["time"][judged]) and flagged > MISFIT_SHARE:
            yield Proposal(name, *fit_limits(name, ordinary[name][judged]), flagged=float(flagged))


def _review_paper_ranges(service: Service) -> None:
    """Keeps or replaces each of the paper's ranges, once, as soon as there is enough history to tell."""
    with service.store.read() as db:
        potline, newest = load_potline(service, db), readings.newest_time(db)
        waiting = PAPER_RANGES.keys() - service.config.ranges.keys() - _reviewed(ranges.all_entries(db))
        waiting = {name for name in waiting if newest and readings.has_values(db, name, newest - LOOK_BACK)}
        if not waiting or not newest:
            return
        cells = readings.sample_of_cells(db, FITTING_SPAN, FITTING_READINGS)
        values = potline.annotate(readings.load(db, cells, since=newest - FITTING_SPAN, indicators=sorted(waiting)))
    for name in sorted(waiting):
        measured = values[values["ordinary"] & values[name].notna()]
        if is_enough(measured["time"]):
            _settle(service, _kept_or_fitted(PAPER_RANGES[name], measured[name]))


def _reviewed(entries: list[Range]) -> set[str]:
    return {entry.indicator for entry in entries if entry.provisional}


def _kept_or_fitted(paper: Range, values: pd.Series) -> Range:
    if is_outside(values, paper.lower, paper.upper).mean() <= MISFIT_SHARE:
        return paper
    lower, upper = fit_limits(paper.indicator, values)
    return replace(paper, lower=lower, upper=upper, origin="fitted")


def _settle(service: Service, entry: Range) -> None:
    with service.store.write() as db:
        if entry.indicator in _reviewed(ranges.all_entries(db)):
            return
        ranges.add(db, entry)
        if entry.origin == "fitted":
            audit.record(db, "cellwatch", "range.fit", indicator=entry.indicator, lower=entry.lower, upper=entry.upper)
            log.info(
                "The paper's range of %s does not fit this plant; it is now %g to %g, provisionally.",
                *(entry.indicator, entry.lower, entry.upper),
            )
