"""Labels that cleaning doubts, and each operator's agreement."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from cellwatch.errors import CellwatchError, explain
from cellwatch.jobs import review
from cellwatch.language import N_, _
from cellwatch.plant.states import STATES
from cellwatch.store import models
from cellwatch.store import review as stored
from cellwatch.web.access import requires
from cellwatch.web.context import ID, service
from cellwatch.web.engineering import forms
from cellwatch.web.engineering.forms import Form
from cellwatch.web.formats import local_time
from cellwatch.web.navigation import Link

PAGE = 6

blueprint = Blueprint("review", __name__, url_prefix="/engineering/labels")
MENU = [Link("review.doubted", N_("Labels"), role="engineer", group="engineering", order=11)]


@blueprint.get("", endpoint="doubted", defaults={"settled": False})
@blueprint.get("/settled", endpoint="settled", defaults={"settled": True})
@requires("engineer")
def cases(settled: bool) -> str:
    before = forms.id_argument("before")
    with service().store.read() as db:
        if settled:
            found = stored.settled(db, PAGE + 1, review.RECENT_LABELS, before)
        else:
            found = stored.doubted(db, PAGE + 1, before)
        return render_template(
            "engineering/labels.html",
            settled=settled,
            cases=review.cases(service(), db, found[:PAGE]),
            before=before,
            older=found["id"].iloc[PAGE - 1] if len(found) > PAGE else None,
            trained=bool(models.newest(db, 1)),
        )


@blueprint.post(f"/<{ID}:label_id>")
@requires("engineer")
def settle(label_id: int) -> ResponseReturnValue:
    try:
        word = Form().read("label", forms.one_of([*STATES, "withdraw"]))
        label = review.settle(service(), label_id, None if word == "withdraw" else word, current_user.name)
        shown = {"cell": label.cell, "time": local_time(label.time), "word": label.label or _("Withdrawn")}
        flash(_("Cell %(cell)s, %(time)s, is settled: %(word)s.", **shown), "success")
    except CellwatchError as error:
        flash(explain(error), "error")
    return redirect(
        url_for(".settled" if "settled" in request.args else ".doubted", before=forms.id_argument("before"))
    )


@blueprint.get("/operators")
@requires("engineer")
def operators() -> str:
    with service().store.read() as db:
        agreements, newest = review.agreements(db), models.newest(db, 1)
    with_model = newest[0].figures.get("operators", {}) if newest else {}
    shown = {"recent": review.RECENT_LABELS, "enough": review.ENOUGH_LABELS}
    return render_template("engineering/operators.html", agreements=agreements, with_model=with_model, **shown)
