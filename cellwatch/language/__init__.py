"""English and Simplified Chinese. Messages are written in English, and translated by the catalogues in zh/."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = {"en": "English", "zh": "中文"}

spoken: ContextVar[str] = ContextVar("language", default="en")


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = spoken.set(language)
    try:
        yield
    finally:
        spoken.reset(token)


def gettext(message: str, /, **values: Any) -> str:
    text = catalogue(spoken.get()).get(message, message)
    return text % values if values else text


def ngettext(singular: str, plural: str, num: int, /, **values: Any) -> str:
    """The count is `%(num)s` in the message."""
    return plural_form(singular, plural, num) % {"num": num, **values}


def plural_form(singular: str, plural: str, num: int) -> str:
    """Chinese has one form for any number."""
    return catalogue(spoken.get()).get(singular, singular if num == 1 else plural)


def N_(message: str) -> str:
    """Marks a message in a constant, which is translated where it is shown."""
    return message


@cache
def catalogue(language: str) -> dict[str, str]:
    files = sorted(Path(__file__).parent.glob(f"{language}/*.po"))
    return {message: text for file in files for message, text in translations_in(file).items()}


def translations_in(file: Path) -> dict[str, str]:
    from babel.messages.pofile import read_po

    with file.open(encoding="utf-8") as lines:
        pairs = [(_first(entry.id), _first(entry.string)) for entry in read_po(lines, abort_invalid=True)]
    return {message: text for message, text in pairs if message and text}


def _first(forms: Any) -> str:
    return forms if isinstance(forms, str) else forms[0]


_ = gettext
