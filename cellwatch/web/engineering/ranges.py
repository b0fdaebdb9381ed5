"""The ranges in force, and their editor."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from cellwatch.jobs import ranging
from cellwatch.jobs.history import load_potline
from cellwatch.language import N_, _
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.potline import Potline
from cellwatch.plant.ranges import STARTUP_EXTRA_HEAT, Range
from cellwatch.store import ranges, readings
from cellwatch.store.tables import utc_now
from cellwatch.web.access import requires
from cellwatch.web.context import ID, service
from cellwatch.web.engineering import forms
from cellwatch.web.engineering.changes import changes
from cellwatch.web.engineering.drawing import Histogram
from cellwatch.web.engineering.forms import Form, flashing
from cellwatch.web.formats import form_time
from cellwatch.web.navigation import Link

blueprint = Blueprint("ranges", __name__, url_prefix="/engineering/ranges")
MENU = [Link("ranges.index", N_("Ranges"), role="engineer", group="engineering", order=14)]


@blueprint.get("")
@requires("engineer")
def index() -> str:
    with service().store.read() as db:
        potline = load_potline(service(), db)
        return render_template(
            "engineering/ranges.html",
            standing=ranging.standing(potline, utc_now()),
            scheduled=ranging.scheduled(potline, utc_now()),
            ended=ranging.ended(potline, utc_now()),
            unranged=[name for name in INDICATORS if name not in _ranged_today(potline)],
            proposals=ranges.proposals(db),
            changes=changes(db, "range"),
            extra_heat=STARTUP_EXTRA_HEAT,
        )


@blueprint.route("/<indicator>", methods=["GET", "POST"])
@requires("engineer")
def edit(indicator: str) -> ResponseReturnValue:
    with service().store.read() as db:
        potline, cells, newest = load_potline(service(), db), readings.cell_names(db), readings.newest_time(db)
    # From the newest readings on, so that the overview shows the change at once.
    since = service().calendar.day_start(min(newest or utc_now(), utc_now()))
    form = Form(stage="running", since=form_time(since), **_limits_to_start_from(potline, _known(indicator)))
    preview = entry = None
    with form.catching():
        if request.method == "POST":
            ranging.set_range(service(), _entry(form, indicator), form.read("reason", forms.at_most()))
            flash(_("The range is saved."), "success")
            return redirect(url_for(".index"))
        if form.typed["lower"] or form.typed["upper"]:
            entry = _entry(form, indicator)
            preview = ranging.preview(service(), entry)
    shown = {"indicator": INDICATORS[indicator], "form": form, "places": forms.place_options(cells), "entry": entry}
    histogram = _histogram(preview, entry) if preview and entry else None
    return render_template("engineering/range.html", **shown, preview=preview, histogram=histogram), form.status


@blueprint.post("/<indicator>/confirm")
@requires("engineer")
def confirm(indicator: str) -> ResponseReturnValue:
    with flashing(_("The range is confirmed, and may now notify.")):
        ranging.confirm_range(service(), _entry(Form(stage="running"), _known(indicator)), current_user.name)
    return redirect(url_for(".index"))


@blueprint.post(f"/<{ID}:range_id>/end")
@requires("engineer")
def end(range_id: int) -> ResponseReturnValue:
    with flashing(_("The range has ended. It still judges the readings from before now.")):
        ranging.end_range(service(), range_id, current_user.name)
    return redirect(url_for(".index"))


@blueprint.post(f"/<{ID}:range_id>/withdraw")
@requires("engineer")
def withdraw(range_id: int) -> ResponseReturnValue:
    with flashing(_("The range is withdrawn, and judges no reading.")):
        ranging.end_range(service(), range_id, current_user.name, withdraw=True)
    return redirect(url_for(".index"))


def _known(indicator: str) -> str:
    return indicator if indicator in INDICATORS else abort(404)


def _entry(form: Form, indicator: str) -> Range:
    return Range(
        indicator,
        form.read("lower", forms.number),
        form.read("upper", forms.number),
        "engineer",
        form.scope(),
        form.read("stage", forms.one_of(["running", "start-up"])),
        since=form.read("since", forms.optional_moment),
        author=current_user.name,
    )


def _ranged_today(potline: Potline) -> dict[str, Range]:
    """The plant-wide ranges of running cells."""
    entries = (each.entry for each in ranging.standing(potline, utc_now()))
    return {entry.indicator: entry for entry in entries if (entry.scope.level, entry.stage) == ("plant", "running")}


def _limits_to_start_from(potline: Potline, indicator: str) -> dict[str, str]:
    entry = _ranged_today(potline).get(indicator)
    return {"lower": f"{entry.lower:g}", "upper": f"{entry.upper:g}"} if entry else {"lower": "", "upper": ""}


def _histogram(preview: ranging.Preview, entry: Range) -> Histogram | None:
    former = preview.former or ()
    return Histogram.of(preview.values, entry.lower, entry.upper, *former) if len(preview.values) else None
