"""The alerts: what is open, what has cleared, and each one's history."""

from collections import defaultdict
from datetime import timedelta

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from cellwatch.jobs import alert_handling
from cellwatch.jobs.self_watch import is_up_to_date
from cellwatch.language import N_, _, ngettext
from cellwatch.plant import alert_words
from cellwatch.plant.alerts import Alert
from cellwatch.plant.labels import MAX_NOTE_LENGTH
from cellwatch.plant.layout import natural_order
from cellwatch.store import alerts, notices, runs
from cellwatch.store.tables import utc_now
from cellwatch.web.access import local_url, requires
from cellwatch.web.context import ID, LARGEST_ID, service
from cellwatch.web.navigation import Link
from cellwatch.web.notices import caveats
from cellwatch.web.snapshot import Snapshot, snapshot

PAGE_SIZE = 50
SHELF_HOURS = (2, 8, 24, 72, 168)
ONE_ALERT = f"/<{ID}:alert_id>"

blueprint = Blueprint("alerts", __name__, url_prefix="/alerts")
blueprint.add_app_template_global(alert_words, "alert_words")  # type: ignore[arg-type]


def count_raised() -> int:
    with service().store.read() as db:
        return alerts.count_raised(db, utc_now())


MENU = [Link("alerts.index", N_("Alerts"), order=30, icon="alerts", count=count_raised)]


@blueprint.context_processor
def shared_with_templates() -> dict[str, object]:
    shelves = [(hours, timedelta(hours=hours)) for hours in SHELF_HOURS]
    return {"shelves": shelves, "max_note_length": MAX_NOTE_LENGTH}


@blueprint.get("")
@requires("viewer")
def index() -> ResponseReturnValue:
    room, standings = request.args.get("room", ""), defaultdict(list)
    with service().store.read() as db:
        every, checked = alerts.open_now(db), runs.last(db, "alert", "succeeded")
        plant = snapshot(db)
        warnings = list(caveats(db, plant))
    for alert in every:
        if not room or alert.room in ("", room):
            standings[alert.standing(utc_now())].append(alert)
    return render_template(
        "alerts/index.html",
        standings=standings,
        rooms=sorted(({alert.room for alert in every} | {room}) - {""}, key=natural_order),
        checked=checked,
        up_to_date=is_up_to_date(service().config, checked),
        notices=warnings,
        easing=_easing(every, plant),
        has_provisional_flags=any(flag["provisional"] for status in plant.statuses for flag in status.flags),
    )


@blueprint.get("/cleared")
@requires("viewer")
def cleared() -> ResponseReturnValue:
    before = _id(request.args["before"]) if "before" in request.args else None
    with service().store.read() as db:
        found = alerts.cleared(db, PAGE_SIZE + 1, before)
    return render_template("alerts/cleared.html", alerts=found[:PAGE_SIZE], more=len(found) > PAGE_SIZE)


@blueprint.get(ONE_ALERT)
@requires("viewer")
def show(alert_id: int) -> ResponseReturnValue:
    with service().store.read() as db:
        alert = alerts.get(db, alert_id) or abort(404, _("There is no such alert."))
        related = {"steps": alerts.steps_of, "parts": alerts.parts_of, "notices": notices.of_alert}
        found = {name: load(db, alert_id) for name, load in related.items()}
    return render_template("alerts/show.html", alert=alert, **found)


@blueprint.post("/acknowledge")
@requires("operator")
def acknowledge() -> ResponseReturnValue:
    """Only the alerts that the form names, so that none raised since the page was drawn goes unseen."""
    ids = [_id(text) for text in request.form.get("alerts", "").split()] or abort(400)
    alert_handling.acknowledge(service(), ids, current_user.name, request.form.get("note", ""))
    return _done(ngettext("%(num)s alert is acknowledged.", "%(num)s alerts are acknowledged.", len(ids)))


@blueprint.post(f"{ONE_ALERT}/shelve")
@requires("operator")
def shelve(alert_id: int) -> ResponseReturnValue:
    if (hours := request.form.get("hours", type=int)) not in SHELF_HOURS:
        abort(400)
    alert_handling.shelve(service(), alert_id, current_user.name, timedelta(hours=hours), request.form.get("note", ""))
    return _done(_("The alert is shelved. It comes back by itself if it is still open then."))


@blueprint.post(f"{ONE_ALERT}/unshelve")
@requires("operator")
def unshelve(alert_id: int) -> ResponseReturnValue:
    alert_handling.unshelve(service(), alert_id, current_user.name, request.form.get("note", ""))
    return _done(_("The alert is off the shelf."))


def _easing(every: list[Alert], plant: Snapshot) -> set[int]:
    fresh = {status.cell: status for status in plant.statuses if status.condition(plant.now) != "stale"}
    own = (alert for alert in every if alert.scope.level == "cell" and alert.scope.name in fresh)
    return {alert.id for alert in own if alert.is_easing(fresh[alert.scope.name])}


def _id(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) <= 10 and int(text) <= LARGEST_ID else abort(400)


def _done(message: str) -> ResponseReturnValue:
    flash(message, "success")
    return redirect(local_url(request.form.get("next", "")) or url_for("alerts.index"), 303)
