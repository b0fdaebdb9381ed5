"""The whole potline at a glance."""

from flask import Blueprint, render_template

from cellwatch.language import N_
from cellwatch.web.access import requires
from cellwatch.web.navigation import Link

blueprint = Blueprint("overview", __name__)
MENU = [Link("overview.index", N_("Overview"), order=10, icon="overview")]


@blueprint.get("/")
@requires("viewer")
def index() -> str:
    return render_template("base.html")
