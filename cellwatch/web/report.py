"""The shift and morning report."""

from datetime import date, timedelta

from flask import Blueprint, Response, render_template, send_file
from flask.typing import ResponseReturnValue

from cellwatch.errors import CellwatchError
from cellwatch.jobs.labelling import EARLIEST
from cellwatch.jobs.report import make_report
from cellwatch.language import N_, _
from cellwatch.plant import week
from cellwatch.plant.periods import Period, clocks
from cellwatch.store import readings
from cellwatch.store.tables import utc_now
from cellwatch.web import report_words
from cellwatch.web.access import requires
from cellwatch.web.context import service
from cellwatch.web.engineering import forms
from cellwatch.web.engineering.drawing import Trend
from cellwatch.web.engineering.forms import Form
from cellwatch.web.navigation import Link
from cellwatch.web.report_workbook import workbook

blueprint = Blueprint("report", __name__)
MENU = [Link("report.show", N_("Report"), order=40, icon="report")]


@blueprint.get("/report")
@requires("viewer")
def show() -> ResponseReturnValue:
    form, report, calendar = _form(), None, service().calendar
    with form.catching():
        report = make_report(service(), _period(form), form.read("place", forms.place_scope))
    with service().store.read() as db:
        places = forms.place_options(readings.cell_names(db))
    shown = {"form": form, "report": report, "places": places, "shifts": _shift_options(), "calendar": calendar}
    this_shift = Period.around(calendar, utc_now(), whole_day=False)
    helpers = {"words": report_words, "week": week, "Trend": Trend, "Period": Period, "this_shift": this_shift}
    return render_template("report/show.html", **shown, **helpers), 200 if report else 400


@blueprint.get("/report.xlsx")
@requires("viewer")
def excel() -> Response:
    form = _form()
    period = _period(form)
    report = make_report(service(), period, form.read("place", forms.place_scope))
    shift = "" if period.shift is None else f"-{clocks(service().calendar)[period.shift]:%H%M}"
    return send_file(workbook(report), as_attachment=True, download_name=f"report-{period.day}{shift}.xlsx")


def _form() -> Form:
    """In the morning, the report that is wanted is yesterday's."""
    return Form(day=Period.around(service().calendar, utc_now(), whole_day=True).day - timedelta(days=1))


def _period(form: Form) -> Period:
    day, shift = form.read("day", _day), form.read("shift", forms.one_of([value for value, _text in _shift_options()]))
    period = Period.of(service().calendar, day, int(shift) if shift else None)
    if period.since > utc_now():
        raise CellwatchError("That day or shift has not begun yet.")
    return period


def _day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise CellwatchError("Write the day as 2026-03-31.") from None
    if not EARLIEST.year <= day.year <= utc_now().year + 1:
        raise CellwatchError("The year %(year)s cannot be meant.", year=day.year)
    return day


def _shift_options() -> list[tuple[str, str]]:
    starts = clocks(service().calendar)
    spans = [f"{start:%H:%M}–{end:%H:%M}" for start, end in zip(starts, [*starts[1:], starts[0]], strict=True)]
    return [("", _("Whole day")), *((str(number), span) for number, span in enumerate(spans))]
