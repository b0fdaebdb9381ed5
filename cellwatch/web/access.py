"""Who is asking, and whether they may. A route that names no role is refused to everyone."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from flask import Flask, abort, current_app, redirect, request, session, url_for
from flask_login import AnonymousUserMixin, LoginManager, UserMixin, current_user, login_user
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug import Response
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from cellwatch.jobs import sign_in
from cellwatch.jobs.service import Service
from cellwatch.language import _
from cellwatch.plant.roles import ROLES
from cellwatch.web import context, transport

__all__ = ["current_user", "init_app", "public", "requires"]

ANYONE = "anyone"

View = TypeVar("View", bound=Callable[..., Any])


@dataclass(frozen=True)
class Visitor(UserMixin):
    name: str
    role: str
    is_person: bool  # not a token
    id: str = ""  # the key of a browser's sign-in; a bearer token has none

    def may(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Stranger(AnonymousUserMixin):
    name = role = id = ""
    is_person = False

    def may(self, role: str) -> bool:
        return False


def requires(role: str) -> Callable[[View], View]:
    """Opens a view to this role and those above it."""
    if role not in (*ROLES, ANYONE):
        raise ValueError(f"there is no role {role!r}")

    def mark(view: View) -> View:
        view.required_role = role  # type: ignore[attr-defined]
        return view

    return mark


def public(view: View) -> View:
    return requires(ANYONE)(view)


def init_app(app: Flask, service: Service) -> None:
    transport.init_app(app, service)
    # A form's token lasts as long as its cookie, and is proof enough without a Referer.
    app.config.update(WTF_CSRF_CHECK_DEFAULT=False, WTF_CSRF_TIME_LIMIT=None, WTF_CSRF_SSL_STRICT=False)
    logins = LoginManager(app)
    logins.anonymous_user, logins.session_protection = Stranger, None
    logins.user_loader(_from_cookie)
    logins.request_loader(lambda request: _from_header())
    app.before_request(partial(_admit, CSRFProtect(app)))


def remember(key: str) -> None:
    """Makes this browser the holder of a new sign-in."""
    session.permanent = True
    session["seen"] = _this_hour()
    login_user(_from_key(key) or abort(401))


def local_url(url: str | None) -> str | None:
    """The path, if it is one of this site's own. Browsers read a backslash as a slash, and drop tabs and newlines."""
    is_local = url and re.fullmatch(r"/(?!/)[^\\\x00-\x1f\x7f]*", url) and url.startswith(f"{request.script_root}/")
    return url if is_local else None


def is_for_programs() -> bool:
    return request.path.startswith("/api/") or request.path == "/metrics"


def _admit(csrf: CSRFProtect) -> Response | None:
    if request.endpoint == "static":
        return None
    role = getattr(current_app.view_functions.get(request.endpoint or ""), "required_role", None)
    if role != ANYONE and not current_user.is_authenticated:
        return _ask_to_sign_in()
    if request.routing_exception:
        return None
    if role is None or (role != ANYONE and not current_user.may(role)):
        abort(403)
    if role == ANYONE or current_user.id:  # another site can make a browser send a cookie, but never a bearer token
        _refuse_forgery(csrf)
    return None


def _refuse_forgery(csrf: CSRFProtect) -> None:
    try:
        csrf.protect()
    except CSRFError:
        abort(400, _("This form is out of date, or cookies are blocked. Reload the page and try again."))


def _ask_to_sign_in() -> Response:
    is_script = "HX-Request" in request.headers or request.headers.get("Sec-Fetch-Dest") == "empty"
    if is_for_programs() or is_script or _bearer_token() is not None:
        raise Unauthorized(www_authenticate=WWWAuthenticate("bearer"))
    return redirect(url_for("access.login", next=_way_back()))


def _way_back() -> str | None:
    if request.method != "GET":
        origin = request.host_url.rstrip("/")
        return local_url((request.referrer or "").removeprefix(origin))
    query = urlsplit(request.url).query
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")


def _bearer_token() -> str | None:
    given = request.authorization
    return (given.token or "") if given is not None and given.type == "bearer" else None


def _from_header() -> Visitor | None:
    token = _bearer_token()
    account = sign_in.holder_of_token(context.service(), token) if token else None
    return Visitor(account.name, account.role, is_person=False) if account else None


def _from_cookie(key: str) -> Visitor | None:
    visitor = _from_key(key) if _bearer_token() is None else None
    idle_hours = _this_hour() - session.get("seen", 0)
    if visitor is None or (visitor.may("operator") and idle_hours > context.service().config.web.idle_hours):
        return None
    if idle_hours:  # the cookie holds the time of use, so that a request need not write to the store
        session["seen"] = _this_hour()
    return visitor


def _from_key(key: str) -> Visitor | None:
    if not (account := sign_in.holder_of_key(context.service(), key)):
        return None
    is_person = account.kind == "user"
    return Visitor(account.name, account.role if is_person else "viewer", is_person, key)  # a display only reads


def _this_hour() -> int:
    return int(time.time() // 3600)
