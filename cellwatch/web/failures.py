"""Error pages, which say what happened and what to do."""

import logging

from flask import Flask, Response, current_app, jsonify, make_response, render_template, request
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from cellwatch.errors import CellwatchError, describe, explain
from cellwatch.language import N_, _

STORE_FAULTS = (OperationalError, InterfaceError, PoolTimeout)
EXPLANATIONS = {
    400: (N_("That request cannot be used"), N_("Go back, reload the page and try again.")),
    401: (N_("Sign in first"), N_("This page needs a sign-in or a valid token.")),
    403: (N_("Not for your role"), N_("Your account may not do this. An administrator can change its role.")),
    404: (N_("Nothing here"), N_("There is no such page. Check the address.")),
    413: (N_("Too large"), N_("What was sent is larger than the server accepts. Nothing was saved.")),
    429: (N_("Too many attempts"), N_("Wait a little, then try again.")),
    500: (N_("Something went wrong"), N_("The fault is in the server's log. Tell plant IT if it happens again.")),
    503: (
        N_("The store is not available"),
        N_("The database is away, busy or full, so nothing was saved. Try again soon, and tell plant IT if it lasts."),
    ),
}

log = logging.getLogger(__name__)


def init_app(app: Flask) -> None:
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(CellwatchError, lambda error: _answer(400, explain(error)))
    for fault in STORE_FAULTS:
        app.register_error_handler(fault, _store_is_away)


def _http_error(error: HTTPException) -> Response:
    own_words = error.description if error.description != type(error).description else None
    response = _answer(error.code or 500, own_words)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _store_is_away(error: Exception) -> Response:
    log.error("The store failed. %s", describe(error))
    return _http_error(ServiceUnavailable(retry_after=15))


def _answer(code: int, message: str | None) -> Response:
    title, advice = EXPLANATIONS.get(code, EXPLANATIONS[code // 100 * 100])
    shown = {"code": code, "title": _(title), "message": message or _(advice)}
    if request.path.startswith("/api/") or request.accept_mimetypes.best == "application/json":
        return make_response(jsonify(error=shown["message"]), code)
    if code < 500:
        try:
            return make_response(render_template("error.html", **shown), code)
        except STORE_FAULTS as error:
            return _store_is_away(error)
    # Not render_template, which would look the user up in the store.
    return make_response(current_app.jinja_env.get_template("error.html").render(bare=True, **shown), code)
