"""The admins' pages: users, tokens and the audit trail."""

from collections.abc import Callable

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from cellwatch.errors import CellwatchError, explain
from cellwatch.jobs import accounts
from cellwatch.language import N_, _
from cellwatch.store import accounts as stored
from cellwatch.store import audit
from cellwatch.web.access import current_user, requires
from cellwatch.web.context import service
from cellwatch.web.engineering import changes
from cellwatch.web.engineering.forms import id_argument
from cellwatch.web.navigation import Link

ENTRIES_PER_PAGE = 100
RIGHTS = {
    "viewer": N_("Sees the potline, alerts and reports, and changes nothing."),
    "operator": N_("Also labels cells and handles alerts."),
    "engineer": N_("Also reviews labels, edits ranges, manages models and imports files."),
    "admin": N_("Also manages users and tokens, and reads the audit trail."),
}
MENU = [
    Link("admin.users", N_("Users"), "admin", "admin", 10),
    Link("admin.tokens", N_("Tokens"), "admin", "admin", 20),
    Link("admin.audit_trail", N_("Audit trail"), "admin", "admin", 30),
]

blueprint = Blueprint("admin", __name__, url_prefix="/admin")


@blueprint.context_processor
def roles() -> dict[str, object]:
    return {"roles": {role: (_(changes.ROLE_NAMES[role]), _(rights)) for role, rights in RIGHTS.items()}}


@blueprint.route("/users", methods=["GET", "POST"])
@requires("admin")
def users() -> ResponseReturnValue:
    form = request.form
    if request.method != "POST":
        return _listing("user")
    try:
        accounts.add_user(service(), form["name"], form["role"], form["password"], by=current_user.name)
    except CellwatchError as error:
        return _listing("user", error=explain(error)), 400
    flash(_("%(name)s can now sign in.", name=form["name"]), "success")
    return redirect(url_for(".users"), 303)


@blueprint.get("/users/<int:user_id>")
@requires("admin")
def user(user_id: int) -> str:
    return render_template("admin/user.html", user=_user(user_id))


@blueprint.post("/users/<int:user_id>/role")
@requires("admin")
def set_role(user_id: int) -> ResponseReturnValue:
    return _change(user_id, accounts.set_role, request.form["role"])


@blueprint.post("/users/<int:user_id>/password")
@requires("admin")
def set_password(user_id: int) -> ResponseReturnValue:
    return _change(user_id, accounts.set_password, request.form["password"])


@blueprint.post("/users/<int:user_id>/enabled")
@requires("admin")
def set_enabled(user_id: int) -> ResponseReturnValue:
    return _change(user_id, accounts.set_enabled, request.form["enabled"] == "yes")


@blueprint.route("/tokens", methods=["GET", "POST"])
@requires("admin")
def tokens() -> ResponseReturnValue:
    if request.method != "POST":
        return _listing("token")
    try:
        token = accounts.add_token(service(), request.form["name"], request.form["role"], by=current_user.name)
    except CellwatchError as error:
        return _listing("token", error=explain(error)), 400
    return _listing("token", new_token=token), 201  # no redirect, which would have to carry the token in a cookie


@blueprint.post("/tokens/revoke")
@requires("admin")
def revoke_token() -> ResponseReturnValue:
    accounts.revoke_token(service(), request.form["name"], by=current_user.name)
    flash(_("The token %(name)s is revoked.", name=request.form["name"]), "success")
    return redirect(url_for(".tokens"), 303)


@blueprint.get("/audit")
@requires("admin")
def audit_trail() -> str:
    action = request.args.get("action", "")
    with service().store.read() as db:
        actions = audit.actions(db)
        # Sign-ins would bury the changes, so they are shown only when asked for.
        wanted = [action] if action in actions else [each for each in actions if each != "sign_in"]
        page = changes.page_of(db, wanted, ENTRIES_PER_PAGE, id_argument("before"))
    choices = [(each, changes.deed(each)) for each in actions]
    return render_template("admin/audit.html", entries=page.rows, older=page.older, actions=choices)


def _listing(kind: stored.Kind, **shown: str) -> str:
    with service().store.read() as db:
        return render_template(f"admin/{kind}s.html", accounts=stored.listed(db, kind), **shown)


def _user(user_id: int) -> stored.Account:
    with service().store.read() as db:
        return next((each for each in stored.listed(db, "user") if each.id == user_id), None) or abort(404)


def _change(user_id: int, change: Callable[..., None], value: object) -> ResponseReturnValue:
    target = _user(user_id)
    try:
        change(service(), target.name, value, by=current_user.name)
    except CellwatchError as error:
        return render_template("admin/user.html", user=target, error=explain(error)), 400
    flash(_("The account %(name)s is changed.", name=target.name), "success")
    is_own = target.name == current_user.name  # and may no longer open these pages
    return redirect(url_for("overview.index" if is_own else ".users"), 303)
