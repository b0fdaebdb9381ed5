"""Sentences that are written now, and put into their reader's language later."""

from collections.abc import Iterable
from typing import Any, Self

from cellwatch.language import gettext


class Message(str):
    """English text that keeps its template and values. A value may be a message too."""

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> Self:
        message = super().__new__(cls, template % values if values else template)
        message.template, message.values = template, values
        return message


def joined(parts: Iterable[str], separator: str = " ") -> Message:
    """Empty parts are left out."""
    values = {str(at): part for at, part in enumerate(filter(None, parts))}
    return Message(separator.join(f"%({name})s" for name in values), **values)


def translated(text: Any) -> Any:
    """Anything but a message, such as a driver's words or a user's, stays as it is."""
    if not isinstance(text, Message):
        return text
    return gettext(text.template, **{name: translated(value) for name, value in text.values.items()})


def to_json(text: Any) -> Any:
    if isinstance(text, Message):
        return {"template": text.template, "values": {name: to_json(value) for name, value in text.values.items()}}
    return text if isinstance(text, int | float) else str(text)


def from_json(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    return Message(stored["template"], **{name: from_json(value) for name, value in stored["values"].items()})
