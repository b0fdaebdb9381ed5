"""Model versions: their figures, and which one serves."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from cellwatch.jobs import control
from cellwatch.language import N_, _
from cellwatch.store import models
from cellwatch.web.access import requires
from cellwatch.web.context import ID, service
from cellwatch.web.engineering.changes import changes
from cellwatch.web.engineering.forms import flashing, id_argument
from cellwatch.web.navigation import Link

PAGE = 10
TREND = 60

blueprint = Blueprint("models", __name__, url_prefix="/engineering/models")
MENU = [Link("models.index", N_("Models"), role="engineer", group="engineering", order=12)]


@blueprint.get("")
@blueprint.get(f"/<{ID}:number>")
@requires("engineer")
def index(number: int | None = None) -> str:
    with service().store.read() as db:
        serving, versions = models.serving(db), models.newest(db, TREND, id_argument("before"))
        return render_template(
            "engineering/models.html",
            version=serving if number is None else models.get(db, number) or abort(404),
            serving=serving,
            pinned=models.is_pinned(db),
            training=control.job_status(db, "train"),
            versions=versions[:PAGE],
            older=versions[PAGE - 1].id if len(versions) > PAGE else None,
            trend=versions[::-1],
            changes=changes(db, "model"),
        )


@blueprint.post("/retrain")
@requires("engineer")
def retrain() -> ResponseReturnValue:
    control.request_run(service(), "train", current_user.name)
    return redirect(url_for(".index"))


@blueprint.post(f"/<{ID}:number>/serve")
@requires("engineer")
def serve(number: int) -> ResponseReturnValue:
    pinned = "pinned" in request.form
    if pinned:
        done = _("Model %(version)s serves until you unpin it.", version=number)
    else:
        done = _("Model %(version)s serves until the next training passes the gate.", version=number)
    with flashing(done):
        control.serve_version(service(), number, current_user.name, pinned=pinned)
    return redirect(url_for(".index"))


@blueprint.post("/unpin")
@requires("engineer")
def unpin() -> ResponseReturnValue:
    with flashing(_("Unpinned. The next training that passes the gate will serve.")):
        control.unpin(service(), current_user.name)
    return redirect(url_for(".index"))
