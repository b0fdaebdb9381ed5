"""Errors that are shown to people."""

from typing import Any

from cellwatch.language.messages import Message, translated


class CellwatchError(Exception):
    """A cause that the user can act on. The template stays apart from its values, so that pages can translate it."""

    def __init__(self, template: str, /, **values: Any) -> None:
        self.message = template if isinstance(template, Message) else Message(template, **values)
        super().__init__(self.message)


def describe(error: BaseException) -> str:
    """One line for a person. A database error gives its driver's words, without the statement or its parameters."""
    if isinstance(error, CellwatchError):
        return error.message
    cause = getattr(error, "orig", None) or error
    return f"{type(cause).__name__}: {' '.join(str(cause).split())}"


def explain(error: CellwatchError) -> str:
    """In the reader's language."""
    return translated(error.message)
