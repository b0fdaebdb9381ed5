"""What happens to cells over the years: life stages, campaigns, outages and planned changes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from cellwatch.plant.layout import Scope

Stage = Literal["start-up", "running", "stopped"]
STAGES: list[str] = list(get_args(Stage))


@dataclass(frozen=True)
class StageChange:
    cell: str
    since: datetime
    stage: Stage
    author: str = ""
    from_source: bool = False
    id: int | None = None


@dataclass(frozen=True)
class Event:
    """An outage lasts from `since` to `until`, or goes on. A planned change restarts baselines at `since`."""

    kind: Literal["outage", "change"]
    since: datetime
    until: datetime | None = None
    scope: Scope = Scope()
    note: str = ""
    author: str = ""
    id: int | None = None


class Phase(NamedTuple):
    cell: str
    since: datetime
    stage: Stage
    campaign: int


def phases(changes: Iterable[StageChange], startup: timedelta) -> Iterator[Phase]:
    """Each cell's life in order. Before its first change, a cell is running in campaign 0."""
    in_order = sorted(changes, key=lambda change: (change.cell, change.since, not change.from_source, change.id or 0))
    for _, of_cell in groupby(in_order, key=lambda change: change.cell):
        last_word = {change.since: change for change in of_cell}
        yield from _life(list(last_word.values()), startup)


def _life(changes: list[StageChange], startup: timedelta) -> Iterator[Phase]:
    stage, campaign = "running", 0
    for change, following in zip(changes, [*changes[1:], None], strict=True):
        campaign += (stage, change.stage) in {("stopped", "start-up"), ("stopped", "running"), ("running", "start-up")}
        stage = change.stage
        yield Phase(change.cell, change.since, change.stage, campaign)
        if _ends_by_itself(change, following, startup):
            stage = "running"
            yield Phase(change.cell, change.since + startup, "running", campaign)


def _ends_by_itself(change: StageChange, following: StageChange | None, startup: timedelta) -> bool:
    """A start-up that nobody remembers to end would keep its cell quiet for good, or up to its next stop."""
    if change.stage != "start-up" or change.from_source:
        return False
    return following is None or (following.stage != "running" and following.since > change.since + startup)
