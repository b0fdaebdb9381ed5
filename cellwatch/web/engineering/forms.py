"""Reading a form so that a mistake is shown beside it, with everything that was typed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, TypeVar, cast
from unicodedata import normalize

from flask import flash, request

from cellwatch.errors import CellwatchError, explain
from cellwatch.jobs.scopes import places
from cellwatch.language import _
from cellwatch.plant import words
from cellwatch.plant.labels import MAX_NOTE_LENGTH
from cellwatch.plant.layout import Scope
from cellwatch.web.context import LARGEST_ID, parse_time, service

Value = TypeVar("Value")


class Form:
    """`typed` holds each field's text: what was sent, or else its default."""

    def __init__(self, **defaults: Any) -> None:
        sent = request.form if request.method == "POST" else request.args
        self.typed = {name: str(text) for name, text in defaults.items()} | sent.to_dict()
        self.errors: dict[str, str] = {}  # by field; "" is the form as a whole

    @property
    def status(self) -> int:
        return 400 if self.errors and request.method == "POST" else 200

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except CellwatchError as error:
            self.errors = self.errors or {"": explain(error)}

    def read(self, name: str, parse: Callable[[str], Value]) -> Value:
        text = self.typed.get(name, "").strip()
        try:
            if "\0" in text:
                raise CellwatchError("Text cannot hold a NUL character.")
            return parse(text)
        except CellwatchError as error:
            self.errors[name] = explain(error)
            raise

    def scope(self) -> Scope:
        """From the fields `place` and `cell`."""
        place, cell = self.read("place", place_scope), self.read("cell", str)
        if cell and not service().layout.covers(place, cell):
            raise CellwatchError("Cell %(cell)s is not in %(place)s.", cell=cell, place=scope_name(place))
        return Scope("cell", cell) if cell else place


@contextmanager
def flashing(success: str) -> Iterator[None]:
    """For a lone button, where nothing was typed: the page that follows tells how it went."""
    try:
        yield
        flash(success, "success")
    except CellwatchError as error:
        flash(explain(error), "error")


def number(text: str) -> float:
    try:
        return float(normalize("NFKC", text))  # a Chinese keyboard may give full-width digits
    except ValueError:
        raise CellwatchError("Enter a number, such as 2.45.") from None


def moment(text: str) -> datetime:
    if not text:
        raise CellwatchError("Enter a date and a time.")
    return parse_time(text).astimezone(UTC).replace(microsecond=0)


def optional_moment(text: str) -> datetime | None:
    return moment(text) if text else None


def at_most(length: int = MAX_NOTE_LENGTH) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if len(text) > length:
            raise CellwatchError("Write at most %(most)s characters; this has %(count)s.", most=length, count=len(text))
        return text

    return parse


def one_of(choices: Sequence[str]) -> Callable[[str], Any]:
    def parse(text: str) -> str:
        if text not in choices:
            raise CellwatchError("Choose one from the list.")
        return text

    return parse


def place_scope(text: str) -> Scope:
    level, _colon, name = text.partition(":")
    return Scope(one_of(["room", "section"])(level), name) if text else Scope()


def place_options(cells: Sequence[str]) -> list[tuple[str, str]]:
    levels = ("room", "section")
    scopes = [Scope(cast(Any, level), name) for level in levels for name in places(service().layout, cells, level)]
    return [(scope_fields(scope)["place"], scope_name(scope)) for scope in [Scope(), *scopes]]


def scope_fields(scope: Scope) -> dict[str, str]:
    if scope.level in ("room", "section"):
        return {"place": f"{scope.level}:{scope.name}", "cell": ""}
    return {"place": "", "cell": scope.name}


def scope_name(scope: Scope) -> str:
    if scope.level == "cell":
        return _("Cell %(cell)s", cell=scope.name)
    if scope.level == "plant":
        return _("Whole plant")
    return words.room_name(scope.name) if scope.level == "room" else words.section_name(scope.name)


def id_argument(name: str) -> int | None:
    """An id from the query, such as where a page of a list begins."""
    given = request.args.get(name, 0, type=int)
    return given if 0 < given <= LARGEST_ID else None
