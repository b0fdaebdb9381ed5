"""The label form and the day's round. Nothing here shows the model's answer, or labels would only echo it."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Any

from flask import Blueprint, abort, jsonify, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from cellwatch.errors import CellwatchError, explain
from cellwatch.jobs.accounts import as_typed
from cellwatch.jobs.labelling import record_label, undo_label
from cellwatch.language import N_, _
from cellwatch.plant.labels import MAX_NAME_LENGTH, MAX_NOTE_LENGTH, Label
from cellwatch.plant.layout import natural_order
from cellwatch.plant.states import STATES
from cellwatch.store import labels, readings
from cellwatch.store.tables import utc_now
from cellwatch.web.access import current_user, requires
from cellwatch.web.context import ID, LARGEST_ID, parse_time, service
from cellwatch.web.navigation import Link
from cellwatch.web.snapshot import snapshot

blueprint = Blueprint("labelling", __name__, url_prefix="/labels")
MENU = [Link("labelling.new", N_("Label"), role="operator", order=20, icon="label")]

FIELDS = ("request_key", "cell", "label", "operator", "time", "note", "superheat")
LONGEST_WAIT = timedelta(days=1)  # of a label in a browser that has lost the server
RECENT_LABELS = 6
RECENT_OPERATORS = 5


@blueprint.get("/new")
@requires("operator")
def new() -> str:
    return _page({"cell": request.args.get("cell", ""), "operator": _operator_on_duty()})


@blueprint.post("/new")
@requires("operator")
def save() -> ResponseReturnValue:
    """Answers the page's script in JSON, and a plain form with a page."""
    typed = {name: request.form.get(name, "") for name in FIELDS}
    by_script = request.accept_mimetypes.best == "application/json"
    try:
        label = _label(typed)
        saved = record_label(service(), label)
    except CellwatchError as error:
        return (jsonify(error=explain(error)) if by_script else _page(typed, explain(error))), 422
    session["on_duty"] = [*_this_watch(), label.operator]
    onward = url_for(".new", saved=saved, **_next_in_round(label.cell))
    return jsonify(next=onward) if by_script else redirect(onward, 303)


@blueprint.post(f"/<{ID}:label_id>/undo")
@requires("operator")
def undo(label_id: int) -> ResponseReturnValue:
    with service().store.read() as db:
        label = labels.get(db, label_id) or abort(404)
    if label.entered_by != current_user.name:
        abort(403, _("Only the account that entered a label can undo it."))
    undo_label(service(), label, current_user.name)
    return redirect(url_for(".new", cell=label.cell, saved=label_id, round=request.args.get("round")), 303)


def _label(typed: dict[str, str]) -> Label:
    if typed["label"] not in STATES:
        raise CellwatchError("Choose H, F or L.")
    return Label(
        cell=_cell(typed["cell"]),
        time=parse_time(typed["time"]) if typed["time"] else _first_sent_at(),
        label=typed["label"],  # type: ignore[arg-type]
        operator=as_typed(typed["operator"]).strip() or current_user.name,
        note=typed["note"].replace("\r\n", "\n").strip(),
        superheat=_superheat(typed["superheat"]),
        entered_by=current_user.name,
        # The same form sent twice is one label; sent again with a change, it is a new one, and the change is kept.
        request_key=hashlib.sha256(repr(typed).encode()).hexdigest() if typed["request_key"] else None,
    )


def _cell(typed: str) -> str:
    if not typed.strip():
        raise CellwatchError("Say which cell it is.")
    with service().store.read() as db:
        return typed if typed in readings.cell_names(db) else as_typed(typed).strip()


def _superheat(typed: str) -> float | None:
    """Some phones' keypads have only a decimal comma."""
    try:
        return float(as_typed(typed).replace(",", ".")) if typed.strip() else None
    except ValueError:
        raise CellwatchError("Write the measured superheat as a number, such as 8.5.") from None


def _first_sent_at() -> datetime:
    """The browser says how long it has been trying, as its own clock may be wrong."""
    waited = min(max(request.form.get("waited", 0, type=int), 0), LONGEST_WAIT.total_seconds())
    return utc_now() - timedelta(seconds=waited)


def _this_watch() -> list[Any]:
    return [current_user.name, service().calendar.shift_start(utc_now()).timestamp()]


def _operator_on_duty() -> str:
    """Whoever last labelled at this terminal, until the shift or the account changes."""
    *watch, operator = session.get("on_duty", [""])
    return operator if watch == _this_watch() else current_user.name


def _todays_round(db: Connection) -> dict[str, bool]:
    """The suggested cells in walking order, and whether each has been labelled today."""
    today = service().calendar.day_start(utc_now())
    cells = sorted(labels.suggested(db, today)["cell"], key=natural_order)
    done = set(labels.in_force(db, cells, since=today)["cell"])
    return {cell: cell in done for cell in cells}


def _following(todays_round: dict[str, bool], cell: str) -> str | None:
    waiting = [other for other, done in todays_round.items() if not done and other != cell]
    return min(waiting, key=lambda other: natural_order(other) < natural_order(cell), default=None)


def _next_in_round(cell: str) -> dict[str, Any]:
    if "round" not in request.args:
        return {}
    with service().store.read() as db:
        following = _following(_todays_round(db), cell)
    return {"cell": following, "round": 1} if following else {}


def _page(typed: dict[str, str], error: str | None = None) -> str:
    saved_id = min(max(request.args.get("saved", 0, type=int), 0), LARGEST_ID)
    with service().store.read() as db:
        todays_round, cells = _todays_round(db), readings.cell_names(db)
        own = labels.lately_entered_by(db, current_user.name)
        saved = labels.get(db, saved_id)
        newest = saved and labels.newest_like(db, saved)
        tile = snapshot(db).tiles.get(typed["cell"])
    chosen = typed["cell"] if typed["cell"] in cells else ""
    return render_template(
        "labelling/new.html",
        typed={"request_key": secrets.token_hex(16)} | {name: text for name, text in typed.items() if text},
        error=error,
        cells=cells,
        round=todays_round,
        chosen=chosen,
        last_reading=tile.status.time if tile and tile.condition == "stale" else None,
        following=_following(todays_round, chosen),
        saved=saved if saved and saved.entered_by == current_user.name else None,
        is_undone=newest != saved,
        recent=own[:RECENT_LABELS],
        operators=list(dict.fromkeys([current_user.name, *(label.operator for label in own)]))[:RECENT_OPERATORS],
        lengths={"operator": MAX_NAME_LENGTH, "note": MAX_NOTE_LENGTH},
    )
