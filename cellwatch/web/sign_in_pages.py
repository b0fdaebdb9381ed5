"""Signing in and out, and changing one's own password."""

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import logout_user

from cellwatch.errors import CellwatchError, explain
from cellwatch.jobs import accounts, sign_in
from cellwatch.language import N_, _
from cellwatch.store.accounts import listed
from cellwatch.web.access import current_user, local_url, public, remember, requires
from cellwatch.web.context import service
from cellwatch.web.navigation import Link

MENU = [Link("access.password", N_("Change password"), group="account")]

blueprint = Blueprint("access", __name__)


@blueprint.app_context_processor
def limits() -> dict[str, int]:
    return {"MIN_PASSWORD": accounts.MIN_PASSWORD_LENGTH, "MAX_ACCOUNT_NAME": accounts.MAX_NAME_LENGTH}


@blueprint.route("/login", methods=["GET", "POST"])
@public
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return _sign_in_page()
    try:
        key = _new_sign_in()
    except CellwatchError as error:
        return _sign_in_page(explain(error)), _status(error)
    if current_user.id:
        sign_in.end(service(), current_user.id)
    remember(key)
    return redirect(local_url(request.values.get("next")) or f"{request.script_root}/", 303)


@blueprint.post("/logout")
@requires("viewer")
def logout() -> ResponseReturnValue:
    sign_in.end(service(), current_user.id)
    logout_user()
    session.pop("csrf_token", None)
    return redirect(url_for(".login"), 303)


@blueprint.route("/password", methods=["GET", "POST"])
@requires("viewer")
def password() -> ResponseReturnValue:
    if request.method != "POST" or not current_user.is_person:
        return render_template("access/password.html")
    try:
        _change_password(request.form["current"], request.form["password"], request.form["again"])
    except CellwatchError as error:
        return render_template("access/password.html", error=explain(error)), _status(error)
    flash(_("Your password is changed."), "success")
    return redirect(f"{request.script_root}/", 303)


def _new_sign_in() -> str:
    form, address = request.form, request.remote_addr or ""
    if form.get("token"):
        return sign_in.with_token(service(), form["token"], address)
    return sign_in.with_password(service(), form.get("username", ""), form.get("password", ""), address)


def _change_password(current: str, new: str, again: str) -> None:
    name, address = current_user.name, request.remote_addr or ""
    if new != again:
        raise CellwatchError("The two new passwords differ.")
    sign_in.confirm_password(service(), name, current, address)
    accounts.set_password(service(), name, new, by=name)
    remember(sign_in.with_password(service(), name, new, address))


def _sign_in_page(error: str | None = None) -> str:
    with service().store.read() as db:
        return render_template("access/login.html", error=error, has_users=bool(listed(db, "user")))


def _status(error: CellwatchError) -> int:
    return 429 if isinstance(error, sign_in.Throttled) else 400
