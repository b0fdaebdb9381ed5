"""Where a cell stands: its room and section."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

USUAL_PATTERN = r"(?P<room>\d*)(?P<section>\d)\d\d"  # 2337 is in room 2, section 3


class Place(NamedTuple):
    room: str = ""
    section: str = ""  # unique in the plant: "2-3" is section 3 of room 2


@dataclass(frozen=True)
class Scope:
    """The cells that a range or an event is about."""

    level: Literal["plant", "room", "section", "cell"] = "plant"
    name: str = ""

    @property
    def depth(self) -> int:
        return ("plant", "room", "section", "cell").index(self.level)


class Layout:
    """Listed cells stand where the list says; the rest where the pattern says, or nowhere in particular."""

    def __init__(
        self, pattern: str = USUAL_PATTERN, rooms: Mapping[str, Mapping[str, Sequence[str]]] | None = None
    ) -> None:
        self._pattern = pattern
        self._places = {
            cell: _place(room, section)
            for room, sections in (rooms or {}).items()
            for section, cells in sections.items()
            for cell in cells
        }

    def place(self, cell: str) -> Place:
        if cell in self._places:
            return self._places[cell]
        return _place_by_pattern(self._pattern, cell)

    def covers(self, scope: Scope, cell: str) -> bool:
        if scope.level in ("room", "section"):
            return getattr(self.place(cell), scope.level) == scope.name
        return scope.level == "plant" or scope.name == cell


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts cell 9 before cell 10."""
    return [(int(part) if part.isdecimal() else -1, part) for part in re.split(r"(\d+)", name)]


@lru_cache(maxsize=20_000)
def _place_by_pattern(pattern: str, cell: str) -> Place:
    parts = match.groupdict("") if (match := re.fullmatch(pattern, cell)) else {}
    return _place(parts.get("room", ""), parts.get("section", ""))


def _place(room: str, section: str) -> Place:
    return Place(room, "-".join(filter(None, (room, section))))
