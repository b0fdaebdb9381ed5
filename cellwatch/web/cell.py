"""One cell."""

from flask import Blueprint, render_template

from cellwatch.web.access import requires

blueprint = Blueprint("cell", __name__)


@blueprint.get("/cells/<path:cell>")
@requires("viewer")
def show(cell: str) -> str:
    return render_template("base.html")
