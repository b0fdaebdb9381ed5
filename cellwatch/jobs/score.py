"""Giving a state to every reading that waits for one, and choosing the day's cells to label."""

import json
import logging
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from cellwatch.jobs.history import load_potline
from cellwatch.jobs.refresh import refresh
from cellwatch.jobs.service import Service
from cellwatch.language.messages import Message
from cellwatch.model.features import HISTORY
from cellwatch.model.serving import Model
from cellwatch.model.suggest import suggest
from cellwatch.plant.readings import has_values
from cellwatch.plant.summary import patience_for
from cellwatch.store import labels, models, readings, states, status
from cellwatch.store.frames import as_rows, insert_rows
from cellwatch.store.readings import KEY
from cellwatch.store.tables import utc_now

log = logging.getLogger(__name__)


def score(service: Service) -> str:
    with service.store.read() as db:
        version = models.serving(db)
        model = Model.from_bytes(models.content(db, version.id)) if version else None
    scored = _score_waiting(service, model, version.id) if model and version else 0
    refresh(service)
    _suggest_todays_cells(service, model)
    if not version:
        return Message("There is no model yet, so no reading was scored. Flags need none.")
    return Message("Scored %(count)s readings with model %(version)s.", count=f"{scored:,}", version=version.id)


def _score_waiting(service: Service, model: Model, version: int) -> int:
    with service.store.read() as db:
        potline, spans = load_potline(service, db), states.unscored_spans(db)
        starts = _starts(db, spans, version)
        batches = readings.batches(db, starts - HISTORY)
    scored = 0
    for cells in batches:
        with service.store.read() as db:
            history = potline.annotate(readings.load(db, cells, since=starts[cells].min() - HISTORY))
        own_spans = spans[spans["cell"].isin(cells)]
        patience = patience_for(history, service.config.plant.stale_after_hours)
        new = _new_states(model, history, _in_spans(history, own_spans), patience).assign(model=version)
        rows = as_rows(new)
        with service.store.write() as db:
            insert_rows(db, states.states, list(new.columns), rows)
            states.mark_scored(db, own_spans)
        scored += int(new["state"].notna().sum())
        if len(batches) > 1:
            log.info("Scored %s readings.", f"{scored:,}")
    return scored


def _starts(db: Connection, spans: pd.DataFrame, version: int) -> pd.Series:
    """Per cell with work to do, its earliest reading to score. The newest counts too: its past may have changed."""
    changed = set(spans["cell"])
    newest = [(s.cell, s.time) for s in status.of_all(db) if s.time and (s.model != version or s.cell in changed)]
    times = pd.DataFrame(newest, columns=["cell", "first"]).astype(spans[["cell", "first"]].dtypes)
    return pd.concat([spans, times]).groupby("cell")["first"].min()


def _in_spans(history: pd.DataFrame, spans: pd.DataFrame) -> np.ndarray:
    reach = spans.sort_values("first")
    reach = reach.assign(last=reach.groupby("cell")["last"].cummax())
    by_time = history[KEY].reset_index().sort_values("time")
    found = pd.merge_asof(by_time, reach, left_on="time", right_on="first", by="cell").set_index("index").sort_index()
    return (found["time"] <= found["last"]).to_numpy()


def _new_states(model: Model, history: pd.DataFrame, waiting: np.ndarray, patience: timedelta) -> pd.DataFrame:
    """A waiting reading with nothing usable gets a row without a state, which ends any state that it had."""
    usable = has_values(history)
    newest = history.index.isin(history[usable].drop_duplicates("cell", keep="last").index)
    wanted, now = waiting | newest, pd.Timestamp(utc_now())
    reasons = {cell: json.dumps(why) for cell, why in model.reasons(history[usable]).items()}
    rows = history[KEY].assign(
        live=newest & (history["time"] > now - patience),
        reasons=history["cell"][newest].map(reasons),
        scored_at=now,
        waiting=waiting,
    )
    rows = rows[wanted].merge(model.score(history, wanted), on=KEY, how="left")
    return rows[rows.pop("waiting") | rows["state"].notna()]


def _suggest_todays_cells(service: Service, model: Model | None) -> None:
    today, count = service.calendar.day_start(utc_now()), service.config.model.daily_suggestions
    with service.store.read() as db:
        if not count or len(labels.suggested(db, today)) or not (recent := list(_running_cells(service, db, today))):
            return
        labelled = labels.in_force(db)
    chosen = suggest(model, pd.concat(recent, ignore_index=True), labelled, count=count, seed=today.toordinal())
    with service.store.write() as db:
        labels.suggest(db, today, chosen)


def _running_cells(service: Service, db: Connection, today: datetime) -> Iterator[pd.DataFrame]:
    """The recent past of the cells that can be judged today."""
    idle = ("stopped", "stale", "start-up")
    newest = {s.cell: s.time for s in status.of_all(db) if s.condition(today) not in idle and not s.outage}
    potline, since = load_potline(service, db), pd.Series(newest, dtype="datetime64[s, UTC]") - HISTORY
    for cells in readings.batches(db, since):
        yield potline.annotate(readings.load(db, cells, since=since[cells].min()))
