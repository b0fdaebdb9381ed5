"""What needs the engineer today."""

from datetime import timedelta

from flask import Blueprint, render_template
from flask.blueprints import BlueprintSetupState

from cellwatch.jobs import control, lifecycle
from cellwatch.jobs.runner import JOBS
from cellwatch.language import N_
from cellwatch.store import labels, life, models, ranges, review
from cellwatch.web import notices
from cellwatch.web.access import requires
from cellwatch.web.context import service
from cellwatch.web.engineering.changes import EVENT_NAMES, STAGE_NAMES, changes
from cellwatch.web.engineering.forms import scope_fields, scope_name
from cellwatch.web.navigation import Link
from cellwatch.web.snapshot import snapshot

MOST_DOUBTED = 100  # more are not counted

blueprint = Blueprint("engineering", __name__, url_prefix="/engineering")
MENU = [Link("engineering.home", N_("Today"), role="engineer", group="engineering", order=1)]


@blueprint.record_once
def share_with_templates(state: BlueprintSetupState) -> None:
    state.app.jinja_env.filters.update(scope_name=scope_name, scope_fields=scope_fields)
    state.app.jinja_env.globals.update(STAGE_NAMES=STAGE_NAMES, EVENT_NAMES=EVENT_NAMES)


@blueprint.get("")
@requires("engineer")
def home() -> str:
    with service().store.read() as db:
        plant = snapshot(db)
        return render_template(
            "engineering/home.html",
            plant=plant,
            faults=list(notices.faults(db)),
            jobs={name: control.job_status(db, name) for name in JOBS},
            in_alarm=sum(each.condition(plant.now) in plant.alarming for each in plant.statuses),
            silent=lifecycle.silent_cells(plant.statuses, plant.now),
            serving=models.serving(db),
            newest=next(iter(models.newest(db, 1)), None),
            pinned=models.is_pinned(db),
            doubted=len(review.doubted(db, MOST_DOUBTED)),
            most_doubted=MOST_DOUBTED,
            labels_this_week=len(labels.in_force(db, since=plant.now - timedelta(days=7))),
            proposals=ranges.proposals(db),
            endless_outages=[event for event in life.all_events(db) if event.kind == "outage" and not event.until],
            changes=changes(db, count=6),
        )
