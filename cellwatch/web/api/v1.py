"""The routes under /api/v1."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import pandas as pd
from flask import Blueprint, Response, abort, jsonify
from pydantic import BaseModel
from sqlalchemy import Connection
from werkzeug.exceptions import Conflict

from cellwatch.jobs.history import load_potline
from cellwatch.jobs.labelling import RequestKeyReused, record_label
from cellwatch.plant.alerts import Alert
from cellwatch.plant.labels import Label
from cellwatch.plant.status import CellStatus
from cellwatch.store import alerts, labels, paging, readings, states, status
from cellwatch.store.tables import utc_now
from cellwatch.web.access import current_user, requires
from cellwatch.web.api import answers
from cellwatch.web.api.answers import Page
from cellwatch.web.api.document import documented, openapi_document
from cellwatch.web.api.questions import (
    AlertSelection,
    Cursor,
    NewLabel,
    Paging,
    Period,
    Retry,
    Selection,
    from_body,
    from_headers,
    from_query,
)
from cellwatch.web.context import service
from cellwatch.web.formats import url_with

Readings = Page[answers.Reading]
Loader = Callable[..., pd.DataFrame]

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")


@blueprint.get("/openapi.json")
@requires("viewer")
def openapi() -> Response:
    return jsonify(openapi_document())


@blueprint.get("/cells")
@requires("viewer")
@documented(Page[answers.Cell], query=Paging)
def list_cells() -> Response:
    """Each cell as it stands now."""
    asked = from_query(Paging)
    with service().store.read() as db:
        found = [each for each in status.of_all(db) if each.cell >= asked.cursor.cell]
    following = Cursor(cell=found[asked.limit].cell) if len(found) > asked.limit else None
    return _page(Page[answers.Cell], [_cell(each) for each in found[: asked.limit]], following)


@blueprint.get("/cells/<cell:cell>/readings")
@requires("viewer")
@documented(Readings, query=Period)
def readings_of_cell(cell: str) -> Response:
    """One cell's readings, oldest first."""
    return _along_readings(Readings, readings.load, from_query(Period), cell)


@blueprint.get("/readings")
@requires("viewer")
@documented(Readings, query=Selection)
def list_readings() -> Response:
    """Readings, by cell and time."""
    asked = from_query(Selection)
    return _along_readings(Readings, readings.load, asked, asked.cell)


@blueprint.get("/states")
@requires("viewer")
@documented(Page[answers.State], query=Selection)
def list_states() -> Response:
    """Each reading's newest state, by cell and time.

    `limit` counts readings, of which some may have no state.
    """
    asked = from_query(Selection)
    return _along_readings(Page[answers.State], states.load, asked, asked.cell)


@blueprint.get("/flags")
@requires("viewer")
@documented(Page[answers.Flag], query=Selection)
def list_flags() -> Response:
    """Values outside their range, by cell and time.

    `limit` counts readings, each of which may have no flag or several.
    """
    asked = from_query(Selection)
    return _along_readings(Page[answers.Flag], _flags, asked, asked.cell)


@blueprint.get("/alerts")
@requires("viewer")
@documented(Page[answers.Alert], query=AlertSelection)
def list_alerts() -> Response:
    """Alerts, oldest first."""
    asked = from_query(AlertSelection)
    with service().store.read() as db:
        found = alerts.after(db, asked.cursor.id, asked.limit + 1, only_open=asked.status == "open")
    following = Cursor(id=found[-2].id) if len(found) > asked.limit else None
    return _page(Page[answers.Alert], [_alert(each) for each in found[: asked.limit]], following)


@blueprint.get("/labels")
@requires("viewer")
@documented(Page[answers.Label], query=Selection)
def list_labels() -> Response:
    """The labels in force, oldest first."""
    asked = from_query(Selection)
    start = max((_time_of(asked.cursor), asked.cursor.id), (asked.since or _time_of(Cursor()), 0))
    with service().store.read() as db:
        found = paging.of_labels(db, _known(db, asked.cell), start, asked.until, asked.limit + 1)
    following = Cursor(seconds=found[-1].time.timestamp(), id=found[-1].id) if len(found) > asked.limit else None
    return _page(Page[answers.Label], [row._asdict() for row in found[: asked.limit]], following)


@blueprint.post("/labels")
@requires("operator")
@documented(answers.Label, 201, faults=(409, 413, 415), json=NewLabel, headers=Retry)
def add_label() -> Response:
    """Stores a label, or corrects this operator's label for the cell and time.

    Sent again, it is stored once. With an `Idempotency-Key`, a late retry does not undo a correction either.
    """
    label = _label(from_body(NewLabel), from_headers(Retry).key)
    with suppress(RequestKeyReused):
        label_id = record_label(service(), label)
        with service().store.read() as db:
            stored = answers.Label.model_validate(labels.get(db, label_id), from_attributes=True)
        if _particulars(stored) == _particulars(label):
            return _json(stored, 201)
    raise Conflict("This Idempotency-Key was already used for another label.")


def _particulars(label: Label | answers.Label) -> tuple[Any, ...]:
    """What a form's retry may change, but a program's may not."""
    return int(label.time.timestamp()), label.note, label.superheat


def _label(given: NewLabel, key: str) -> Label:
    caller = current_user.name
    return Label(
        **given.model_dump(exclude={"operator", "time"}),
        time=given.time,
        operator=given.operator or caller,
        origin="api",
        entered_by=caller,
        request_key=f"api\n{caller}\n{key}" if key else None,  # two callers may count their keys alike
    )


def _along_readings(kind: type[Page], load: Loader, asked: Period, cell: str | None) -> Response:
    start = paging.ReadingKey(asked.cursor.cell, _time_of(asked.cursor)) if asked.cursor.cell else None
    with service().store.read() as db:
        cells = [cell] if cell and _known(db, cell) else readings.cell_names(db)
        spans, end = paging.of_readings(db, paging.Span(cells, asked.since, asked.until), start, asked.limit)
        items = [item for span in spans if span.cells for item in _records(load(db, *span))]
    return _page(kind, items, Cursor(cell=end.cell, seconds=end.time.timestamp()) if end else None)


def _flags(db: Connection, *span: Any) -> pd.DataFrame:
    potline = load_potline(service(), db)
    return potline.flags(potline.annotate(readings.load(db, *span)))


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    plain = frame.assign(time=frame["time"].dt.as_unit("s").astype("int64")).astype(object)
    names = list(plain.columns)
    return [dict(zip(names, row, strict=True)) for row in plain.where(plain.notna(), None).to_numpy().tolist()]


def _known(db: Connection, cell: str | None) -> str | None:
    if cell and ("\0" in cell or not readings.is_known(db, cell)):
        abort(404, f"There is no cell {cell}.")
    return cell


def _cell(each: CellStatus) -> dict[str, Any]:
    stored = {name: getattr(each, name) for name in each.__slots__}
    derived = {"condition": each.condition(utc_now()), "flags": [{**flag, "cell": each.cell} for flag in each.flags]}
    return stored | derived | service().layout.place(each.cell)._asdict()


def _alert(each: Alert) -> dict[str, Any]:
    return vars(each) | vars(each.scope) | {"cells": each.cells, "standing": each.standing(utc_now())}


def _time_of(cursor: Cursor) -> datetime:
    return datetime.fromtimestamp(cursor.seconds, UTC)


def _page(kind: type[Page], items: list[dict[str, Any]], following: Cursor | None) -> Response:
    address = url_with(cursor=following.as_text()) if following else None
    return _json(kind(items=items, next=address))


def _json(answer: BaseModel, code: int = 200) -> Response:
    return Response(answer.model_dump_json(), code, mimetype="application/json")
