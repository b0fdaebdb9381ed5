"""Errors that are shown to people."""

from typing import Any


class CellwatchError(Exception):
    """A cause that the user can act on. The template stays apart from its values, so that pages can translate it."""

    def __init__(self, template: str, /, **values: Any) -> None:
        super().__init__(template % values if values else template)
        self.template = template
        self.values = values


def describe(error: BaseException) -> str:
    """One line for a person. A database error gives its driver's words, without the statement or its parameters."""
    if isinstance(error, CellwatchError):
        return str(error)
    cause = getattr(error, "orig", None) or error
    return f"{type(cause).__name__}: {' '.join(str(cause).split())}"
