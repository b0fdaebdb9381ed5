"""Uploading readings or labels. Nothing is imported until its preview has been seen."""

import io
from datetime import date
from pathlib import PureWindowsPath
from typing import get_args

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from sqlalchemy import Row

from cellwatch.config.plant import DateOrder
from cellwatch.errors import CellwatchError, explain
from cellwatch.jobs import importing
from cellwatch.language import N_, _
from cellwatch.sources.aside import shortened
from cellwatch.sources.files import Options
from cellwatch.sources.headers import VALUE_FIELDS
from cellwatch.sources.sheets import MEGABYTE
from cellwatch.sources.text import as_text
from cellwatch.store import uploads
from cellwatch.web.access import requires
from cellwatch.web.context import parse_time, service
from cellwatch.web.navigation import Link
from cellwatch.web.quality import words_for_entries

MOST_UPLOAD_MEGABYTES = 20
FORM_BYTES = 10_000  # what the form adds to the file
ENCODINGS = ("utf-8", "gb18030", "cp1252", "cp1251", "utf-16")
LISTED_REJECTIONS = 500

blueprint = Blueprint("upload", __name__, url_prefix="/engineering/upload")
blueprint.record_once(
    lambda setup: setup.app.config.update(MAX_CONTENT_LENGTH=MOST_UPLOAD_MEGABYTES * MEGABYTE + FORM_BYTES)
)
blueprint.context_processor(words_for_entries)
MENU = [Link("upload.choose", N_("Upload"), role="engineer", group="engineering", order=50)]


@blueprint.route("", methods=["GET", "POST"])
@requires("engineer")
def choose() -> ResponseReturnValue:
    if request.method == "GET":
        return _choice()
    file, kind = request.files.get("file"), request.form.get("kind")
    if not file or kind not in VALUE_FIELDS:
        return _choice(_("Choose a file, and say what it holds.")), 400
    name, content = as_text(PureWindowsPath(file.filename or "").name)[:200], file.read()
    with service().store.write() as db:
        key = uploads.add(db, current_user.name, kind, name, content)
    return redirect(url_for(".preview", key=key))


@blueprint.errorhandler(413)
def too_large(error: Exception) -> ResponseReturnValue:
    return _choice(_("The file is too large. Split it, or use the command cellwatch import.")), 413


@blueprint.get("/<key>")
@requires("engineer")
def preview(key: str) -> ResponseReturnValue:
    upload, reading, error = _upload(key), None, ""
    try:
        reading = _read(upload)
    except CellwatchError as refusal:
        error = explain(refusal)
    shown = {"upload": upload, "reading": reading, "error": error, "encodings": [(name, name) for name in _encodings()]}
    return render_template("upload/preview.html", **shown, shortened=shortened, most=LISTED_REJECTIONS)


@blueprint.post("/<key>")
@requires("engineer")
def confirm(key: str) -> ResponseReturnValue:
    reading = _read(_upload(key))
    reading.store(current_user.name)
    importing.finish(service(), current_user.name)
    with service().store.write() as db:
        uploads.remove(db, key)
    flash(f"{reading.name}: {reading.outcome()}", "success")
    for warning in reading.warnings():
        flash(warning, "warning")
    return redirect(url_for(".choose"))


def _choice(error: str = "") -> str:
    return render_template("upload/choose.html", error=error, megabytes=MOST_UPLOAD_MEGABYTES)


def _upload(key: str) -> Row:
    with service().store.read() as db:
        upload = uploads.get(db, key, current_user.name) if key.isalnum() else None
    return upload or abort(404, _("This upload has been imported already, or has expired."))


def _read(upload: Row) -> importing.Import:
    encoding, order = request.values.get("encoding"), request.values.get("date_order")
    options = Options(
        encoding=encoding if encoding in _encodings() else None,
        date_order=order if order in get_args(DateOrder) else None,
        day=_day(request.values.get("day", "")),
    )
    return importing.read_file(service(), upload.kind, upload.name, io.BytesIO(upload.content), options)


def _day(text: str) -> date | None:
    return parse_time(text).date() if text else None


def _encodings() -> list[str]:
    return list(dict.fromkeys([service().config.plant.encoding, *ENCODINGS]))
