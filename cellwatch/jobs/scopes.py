"""What an engineer's change is about: which cells, and from when."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from cellwatch.errors import CellwatchError
from cellwatch.jobs.labelling import EARLIEST
from cellwatch.plant.layout import Layout, Scope, natural_order
from cellwatch.store.tables import utc_now

FURTHEST_AHEAD = timedelta(days=366)


def places(layout: Layout, cells: Sequence[str], level: str) -> list[str]:
    """The plant's rooms or sections, in order."""
    return sorted({getattr(layout.place(cell), level) for cell in cells} - {""}, key=natural_order)


def cells_in(layout: Layout, cells: Sequence[str], scope: Scope) -> list[str]:
    """A room, section or cell that does not exist is a slip of the finger, and would silently cover nothing."""
    covered = [cell for cell in cells if layout.covers(scope, cell)]
    if covered or scope.level == "plant":
        return covered
    if scope.level == "room":
        raise CellwatchError("There is no room %(room)s.", room=scope.name)
    if scope.level == "section":
        raise CellwatchError("There is no section %(section)s.", section=scope.name)
    raise CellwatchError("There is no cell %(cell)s.", cell=scope.name)


def check_dates(*moments: datetime | None) -> None:
    if not all(EARLIEST <= moment <= utc_now() + FURTHEST_AHEAD for moment in moments if moment):
        raise CellwatchError("A date cannot be before 1990, or more than a year ahead.")
