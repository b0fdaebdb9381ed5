"""Outages and planned changes."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from cellwatch.jobs import lifecycle
from cellwatch.language import N_, _
from cellwatch.plant.life import Event
from cellwatch.store import life, readings
from cellwatch.store.tables import utc_now
from cellwatch.web.access import requires
from cellwatch.web.context import ID, service
from cellwatch.web.engineering import forms
from cellwatch.web.engineering.changes import EVENT_NAMES, changes
from cellwatch.web.engineering.forms import Form, flashing
from cellwatch.web.formats import form_time
from cellwatch.web.navigation import Link

PAGE = 25

blueprint = Blueprint("events", __name__, url_prefix="/engineering/events")
MENU = [Link("events.index", N_("Events"), role="engineer", group="engineering", order=18)]


@blueprint.route("", methods=["GET", "POST"])
@requires("engineer")
def index() -> ResponseReturnValue:
    form = _new_form()
    if request.method == "POST":
        with form.catching():
            lifecycle.add_event(service(), _event(form))
            flash(_("The event is saved."), "success")
            return redirect(url_for(".index"))
    return _page(form), form.status


@blueprint.post(f"/<{ID}:event_id>/end")
@requires("engineer")
def end(event_id: int) -> ResponseReturnValue:
    ending = Form()
    with ending.catching():
        lifecycle.end_outage(service(), event_id, ending.read("ended", forms.moment), current_user.name)
        flash(_("The outage has its end."), "success")
        return redirect(url_for(".index"))
    return _page(_new_form(), ending=ending, ending_id=event_id), ending.status


@blueprint.post(f"/<{ID}:event_id>/remove")
@requires("engineer")
def remove(event_id: int) -> ResponseReturnValue:
    with flashing(_("The entry is removed.")):
        lifecycle.remove_event(service(), event_id, current_user.name)
    return redirect(url_for(".index"))


def _new_form() -> Form:
    return Form(kind="outage", since=form_time(utc_now()))


def _event(form: Form) -> Event:
    return Event(
        form.read("kind", forms.one_of(list(EVENT_NAMES))),
        form.read("since", forms.moment),
        form.read("until", forms.optional_moment),
        form.scope(),
        form.read("note", forms.at_most()),
        current_user.name,
    )


def _page(form: Form, **more: object) -> str:
    with service().store.read() as db:
        events, cells, changed = life.all_events(db)[::-1], readings.cell_names(db), changes(db, "event")
    skip = forms.id_argument("skip") or 0
    return render_template(
        "engineering/events.html",
        form=form,
        places=forms.place_options(cells),
        endless=[event for event in events if event.kind == "outage" and not event.until],
        events=events[skip : skip + PAGE],
        older=skip + PAGE if len(events) > skip + PAGE else None,
        changes=changed,
        **more,
    )
