"""The jobs, and the history of their runs."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from cellwatch.jobs import control
from cellwatch.jobs.runner import JOBS
from cellwatch.language import N_
from cellwatch.store import runs
from cellwatch.web import notices
from cellwatch.web.access import requires
from cellwatch.web.context import service
from cellwatch.web.engineering.forms import id_argument
from cellwatch.web.navigation import Link

PAGE = 30

blueprint = Blueprint("runs", __name__, url_prefix="/engineering/jobs")
MENU = [Link("runs.index", N_("Jobs"), role="engineer", group="engineering", order=70)]


@blueprint.get("")
@requires("engineer")
def index() -> str:
    job = name if (name := request.args.get("job")) in JOBS else None
    with service().store.read() as db:
        jobs = [control.job_status(db, name) for name in JOBS]
        found = runs.history(db, job, PAGE + 1, id_argument("before"), "failed" if "failed" in request.args else None)
        faults = list(notices.faults(db))
    older = found[PAGE - 1].id if len(found) > PAGE else None
    return render_template("engineering/runs.html", jobs=jobs, job=job, runs=found[:PAGE], older=older, notices=faults)


@blueprint.post("/<job>")
@requires("engineer")
def run_now(job: str) -> ResponseReturnValue:
    control.request_run(service(), job if job in JOBS else abort(404), current_user.name)
    return redirect(url_for(".index"))
