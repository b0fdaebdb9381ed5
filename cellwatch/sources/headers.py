"""Finding a sheet's header, under whatever titles stand above it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from cellwatch.errors import CellwatchError
from cellwatch.plant.indicators import INDICATORS
from cellwatch.sources.names import Column, recognise, squeezed, unit_named
from cellwatch.sources.text import as_text, plain

KEY_FIELDS = ("cell", "date", "time")
VALUE_FIELDS = {"readings": (*INDICATORS, "stage"), "labels": ("label",)}
EXTRA_FIELDS = {"readings": (), "labels": ("operator", "note", "superheat")}


@dataclass(frozen=True)
class Header:
    titles: list[str]
    places: dict[str, int]  # field → its column
    units: dict[str, str]  # as written
    end: int  # how many of the sheet's rows it and the titles above it take

    @property
    def ignored(self) -> list[str]:
        return [title for at, title in enumerate(self.titles) if title and at not in self.places.values()]


def fields_of(kind: str) -> tuple[str, ...]:
    return (*KEY_FIELDS, *VALUE_FIELDS[kind], *EXTRA_FIELDS[kind])


def find_header(head: Sequence[list[Any]], kind: str, named: Mapping[str, str]) -> Header | None:
    """`named` gives the headers of fields that are called something unusual."""
    for at, row in enumerate(head):
        titles, end = [as_text(value) for value in row], at + 1
        if not any(_columns(titles, kind, named).values()):
            continue
        if end < len(head) and _continues_header(head[end]):
            titles, end = [_joined(*pair) for pair in zip_longest(titles, head[end])], end + 1
        columns = _columns(titles, kind, named)
        found = {column.field for column in columns.values()}
        if "cell" in found and found & set(VALUE_FIELDS[kind]):
            places = {field: _only_place(field, columns, titles) for field in fields_of(kind) if field in found}
            units = {field: unit for field, place in places.items() if (unit := columns[place].unit)}
            return Header(titles, places, units, end)
    return None


def units_of(header: Header, given: Mapping[str, str]) -> dict[str, str]:
    units = {}
    for name in header.units.keys() & INDICATORS.keys() - given.keys():
        if (unit := unit_named(header.units[name], INDICATORS[name])) is None:
            raise CellwatchError(
                "The column “%(title)s” has a unit that is not known for it. Convert it, or correct the header.",
                title=header.titles[header.places[name]],
            )
        units[name] = unit
    return units | dict(given)


def _columns(titles: list[str], kind: str, named: Mapping[str, str]) -> dict[int, Column]:
    own, columns = {squeezed(title): field for field, title in named.items()}, {}
    for at, title in enumerate(titles):
        known = recognise(title) if title else None
        if field := own.get(squeezed(title)):
            columns[at] = known if known and known.field == field else Column(field)
        elif known and known.field in fields_of(kind) and known.field not in named:
            columns[at] = known
    return columns


def _continues_header(row: list[Any]) -> bool:
    """A second line of headers, or one of units: words without numbers, which no row of data can be."""
    texts = [text for value in row if (text := plain(value))]
    is_known = (recognise(text) or any(unit_named(text, each) for each in INDICATORS.values()) for text in texts)
    return not any(re.match(r"[-+]?\d\d|\d[-/.,]", text) for text in texts) and any(is_known)


def _joined(upper: str | None, lower: Any) -> str:
    upper, lower = upper or "", as_text(lower)
    if not squeezed(lower) or not upper or recognise(lower):
        return lower if squeezed(lower) else upper
    return f"{upper} ({lower.strip('()[]（）')})"


def _only_place(field: str, columns: dict[int, Column], titles: list[str]) -> int:
    """Of several columns for one field, the one with its exact name, or the only one whose unit makes sense."""
    places = [at for at, column in columns.items() if column.field == field]
    exact = [at for at in places if plain(titles[at]) == field]
    sensible = [at for at in places if _has_a_known_unit(columns[at])]
    if len(chosen := exact or sensible or places) > 1:
        raise CellwatchError(
            "The columns “%(first)s” and “%(second)s” could both be %(field)s. Rename or remove one.",
            first=titles[chosen[0]],
            second=titles[chosen[1]],
            field=field,
        )
    return chosen[0]


def _has_a_known_unit(column: Column) -> bool:
    indicator = INDICATORS.get(column.field)
    return not column.unit or (indicator is not None and unit_named(column.unit, indicator) is not None)
