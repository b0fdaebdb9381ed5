"""Asking a historian for a span of time, in the form in which its column holds times."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam
from sqlalchemy.types import NullType

from cellwatch.sources.times import EPOCH_SCALES, EPOCH_SECONDS, read_moment

UNORDERED = "unordered"  # such as 1/7/2015, or several forms in one column: SQL cannot bound it
_TEXTS = {"%Y-%m-%d": r"\d{4}-\d\d-\d\d", "%Y/%m/%d": r"\d{4}/\d\d/\d\d", "%Y%m%d": r"(19|20)\d{6}(\d{4}|\d{6}|\D.*)?$"}
_NUMBERS = {"%Y%m%d": 10**7, "%Y%m%d0000": 10**11, "%Y%m%d000000": 10**13}


class Window(NamedTuple):
    """Whole production days; an end that is None is open."""

    since: datetime | None = None
    until: datetime | None = None


def form_of(values: Iterable[Any]) -> str | None:
    """The one form that all readable values have, or UNORDERED. None if there are none."""
    return common_form(_form(value) for value in values)


def common_form(forms: Iterable[str | None]) -> str | None:
    found = set(forms) - {None}
    return UNORDERED if len(found) > 1 else next(iter(found), None)


def around(time: ColumnElement[Any], form: str, window: Window) -> list[ColumnElement[bool]]:
    """Wide enough for a column in any zone. The exact cut is made once the times are read."""
    conditions = []
    if window.since:
        conditions.append(time >= bound(form, window.since - timedelta(hours=12)))
    if window.until:
        before = time < bound(form, window.until + timedelta(hours=14, days=1))
        conditions.append(before if window.since else before | time.is_(None))
    return conditions


def bound(form: str, moment: datetime) -> ColumnElement[Any]:
    """Only a date is compared, so it does not matter how the column writes the time of day."""
    kind, _, detail = form.partition(" ")
    midnight = moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    value: Any = datetime(midnight.year, midnight.month, midnight.day)
    if kind != "native":
        text = str(int(midnight.timestamp()) * int(detail)) if detail.isdigit() else midnight.strftime(detail)
        value = text if kind == "text" else int(text)
    return bindparam(None, value, type_=NullType())  # untyped, so that no cast keeps the server from its index


def _form(value: Any) -> str | None:
    if isinstance(value, date):
        return "native"
    if isinstance(value, str):
        return _text_form(value)
    if isinstance(value, int | float | Decimal) and value == value and (detail := _number_form(value)):
        return f"number {detail}"
    return UNORDERED if read_moment(value) else None


def _text_form(text: str) -> str | None:
    if text.startswith("0000-"):  # MySQL's zero date, which comes as text among real dates
        return None
    for pattern, shape in _TEXTS.items():
        if re.match(shape, text):
            return f"text {pattern}"
    return UNORDERED if read_moment(text, "dmy") or read_moment(text, "mdy") or read_moment(text, "ymd") else None


def _number_form(number: Any) -> str | None:
    for pattern, size in _NUMBERS.items():
        if 1.99 * size <= number < 2.2 * size:
            return pattern
    return next((str(scale) for scale in EPOCH_SCALES if EPOCH_SECONDS[0] <= number / scale < EPOCH_SECONDS[1]), None)
