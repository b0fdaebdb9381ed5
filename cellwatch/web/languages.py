"""The language follows the browser, until `?lang=` on any address picks one."""

from datetime import timedelta

from flask import Flask, Response, request

from cellwatch.language import LANGUAGES, gettext, plural_form, spoken

COOKIE = "cellwatch_language"
REMEMBERED_FOR = timedelta(days=400)  # the longest that browsers allow


def init_app(app: Flask) -> None:
    app.jinja_env.add_extension("jinja2.ext.i18n")
    app.jinja_env.policies["ext.i18n.trimmed"] = True
    app.jinja_env.install_gettext_callables(gettext, plural_form, newstyle=True)  # type: ignore[attr-defined]
    app.jinja_env.globals.update(LANGUAGES=LANGUAGES, language=spoken.get)
    app.before_request(_speak)
    app.after_request(_remember)
    app.teardown_request(_fall_silent)


def _speak() -> None:
    accepted = (tag.lower().partition("-")[0] for tag in request.accept_languages.values())
    wishes = [request.args.get("lang"), request.cookies.get(COOKIE), *accepted]
    spoken.set(next((wish for wish in wishes if wish in LANGUAGES), None) or "en")


def _remember(response: Response) -> Response:
    if (picked := request.args.get("lang", "")) in LANGUAGES:
        response.set_cookie(COOKIE, picked, max_age=REMEMBERED_FOR, samesite="Lax", httponly=True)
    return response


def _fall_silent(_: BaseException | None) -> None:
    spoken.set("en")
