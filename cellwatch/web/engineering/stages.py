"""Cells' life stages."""

import re
from datetime import timedelta

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from cellwatch.errors import CellwatchError
from cellwatch.jobs import lifecycle
from cellwatch.jobs.history import load_potline
from cellwatch.language import N_, _
from cellwatch.plant.life import STAGES
from cellwatch.store import readings, status
from cellwatch.store.tables import utc_now
from cellwatch.web.access import requires
from cellwatch.web.context import ID, service
from cellwatch.web.engineering import forms
from cellwatch.web.engineering.changes import changes
from cellwatch.web.engineering.forms import Form, flashing
from cellwatch.web.formats import form_time
from cellwatch.web.navigation import Link

blueprint = Blueprint("stages", __name__, url_prefix="/engineering/stages")
MENU = [Link("stages.index", N_("Stages"), role="engineer", group="engineering", order=16)]


@blueprint.route("", methods=["GET", "POST"])
@requires("engineer")
def index() -> ResponseReturnValue:
    cell = request.args.get("cell", "").replace("\0", "").strip()
    form = Form(cells=cell, stage="stopped", since=form_time(service().calendar.day_start(utc_now())))
    if request.method == "POST":
        with form.catching():
            cells, stage = form.read("cells", _cell_list), form.read("stage", forms.one_of(STAGES))
            lifecycle.set_stage(service(), cells, stage, form.read("since", forms.moment), current_user.name)
            flash(_("The stage is saved."), "success")
            return redirect(url_for(".index", cell=cells[0] if len(cells) == 1 else None))
    with service().store.read() as db:
        shown = {
            "cell": cell,
            "life": lifecycle.life_of(service(), db, cell) if readings.is_known(db, cell) else None,
            "idle": lifecycle.not_running(load_potline(service(), db), utc_now()),
            "silent": lifecycle.silent_cells(status.of_all(db), utc_now()),
            "day_after": lambda time: time + timedelta(days=1),
            "changes": changes(db, "stage"),
        }
    return render_template("engineering/stages.html", form=form, **shown), form.status


@blueprint.post(f"/<{ID}:change_id>/remove")
@requires("engineer")
def remove(change_id: int) -> ResponseReturnValue:
    with flashing(_("The entry is removed.")):
        lifecycle.remove_stage(service(), change_id, current_user.name)
    return redirect(url_for(".index", cell=request.form.get("cell")))


def _cell_list(text: str) -> list[str]:
    if cells := [cell.strip() for cell in re.split("[,;，；、]", text) if cell.strip()]:
        return cells
    raise CellwatchError("Name at least one cell.")
