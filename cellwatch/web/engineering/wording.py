"""The plant's own words for the states, and for what a broken range means."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from cellwatch.jobs.rewording import reword
from cellwatch.language import LANGUAGES, N_, _, speaking, spoken
from cellwatch.plant.indicators import SHOWN_ORDER
from cellwatch.plant.wording import DEFAULTS, MAX_TEXT_LENGTH, MAX_WORD_LENGTH
from cellwatch.web.access import requires
from cellwatch.web.context import service, wording
from cellwatch.web.engineering import forms
from cellwatch.web.engineering.changes import changes
from cellwatch.web.engineering.forms import Form
from cellwatch.web.navigation import Link

blueprint = Blueprint("wording", __name__, url_prefix="/engineering/wording")
MENU = [Link("wording.edit", N_("Wording"), role="engineer", group="engineering", order=80)]


@blueprint.route("", methods=["GET", "POST"])
@requires("engineer")
def edit() -> ResponseReturnValue:
    written_in = request.args.get("written_in", spoken.get())
    with speaking(written_in if written_in in LANGUAGES else abort(404)):
        in_use, defaults = {key: wording()[key] for key in DEFAULTS}, {key: _(text) for key, text in DEFAULTS.items()}
    form = Form(**in_use, **{f"was.{key}": text for key, text in in_use.items()})
    if request.method == "POST":
        with form.catching():
            reword(service(), written_in, _edited(form), current_user.name)
            flash(_("The wording is saved."), "success")
            return redirect(url_for(".edit", written_in=written_in))
    with service().store.read() as db:
        shown = {"written_in": written_in, "defaults": defaults, "changes": changes(db, "wording")}
    return render_template("engineering/wording.html", form=form, indicators=SHOWN_ORDER, **shown), form.status


def _edited(form: Form) -> dict[str, str]:
    """Only what differs from the page as it was opened, so that a colleague's changes meanwhile stay."""
    keys = [key for key in DEFAULTS if form.typed[key].split() != form.typed[f"was.{key}"].split()]
    lengths = {key: MAX_WORD_LENGTH if key.endswith(".word") else MAX_TEXT_LENGTH for key in keys}
    return {key: " ".join(form.read(key, forms.at_most(length)).split()) for key, length in lengths.items()}
