"""The potline as it stands this minute, worked out once for all who look."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import pandas as pd
from sqlalchemy import Connection

from cellwatch.jobs.history import load_potline
from cellwatch.plant.layout import Layout, natural_order
from cellwatch.plant.potline import Potline
from cellwatch.plant.status import CellStatus
from cellwatch.plant.visits import SharedBreach, Visit, is_mostly_stale, shared_breaches, visit_list
from cellwatch.store import models, status
from cellwatch.store.tables import utc_now
from cellwatch.web.context import service
from cellwatch.web.memo import remembered

UNJUDGED = ("stale", "stopped")  # what these cells last broke is no longer known to hold
KEPT_FOR = timedelta(minutes=1)


@dataclass(frozen=True)
class Tile:
    status: CellStatus
    condition: str
    flagged: bool
    visit: Visit | None

    @property
    def last_state(self) -> str | None:
        """Of a stale cell, if the model was sure of it."""
        return self.status.state if self.condition == "stale" and not self.status.doubt else None

    @property
    def was_flagged(self) -> bool:
        return self.condition == "stale" and bool(self.status.flags)

    @cached_property
    def kinds(self) -> list[str]:
        """What it is counted and filtered by, besides its condition."""
        marks = {"flagged": self.flagged, f"was-{self.last_state}": self.last_state, "was-flagged": self.was_flagged}
        return [kind for kind, holds in marks.items() if holds]


@dataclass(frozen=True, eq=False)
class Snapshot:
    now: datetime
    statuses: list[CellStatus]
    potline: Potline
    alarming: tuple[str, ...]
    has_model: bool
    on_trial: bool

    @property
    def layout(self) -> Layout:
        return self.potline.layout

    @cached_property
    def visits(self) -> list[Visit]:
        return visit_list(self.statuses, self.now, self.alarming, self.on_trial, self.layout)

    @cached_property
    def last_known(self) -> "Snapshot | None":
        """While readings are stale, the potline as it stood when the last of them came."""
        return replace(self, now=self.newest) if self.is_mostly_stale and self.newest else None

    @cached_property
    def shared_breaches(self) -> list[SharedBreach]:
        return shared_breaches(self.statuses, self.now, self.layout)

    @cached_property
    def is_mostly_stale(self) -> bool:
        return is_mostly_stale(self.statuses, self.now)

    @cached_property
    def newest(self) -> datetime | None:
        return max((each.time for each in self.statuses if each.time), default=None)

    @cached_property
    def cells_in_outage(self) -> int:
        return sum(each.outage for each in self.statuses)

    @cached_property
    def tiles(self) -> dict[str, Tile]:
        visits = {visit.status.cell: visit for visit in self.visits}
        in_order = sorted(self.statuses, key=lambda each: natural_order(each.cell))
        return {each.cell: self._tile(each, visits.get(each.cell)) for each in in_order}

    @cached_property
    def rooms(self) -> dict[str, dict[str, list[Tile]]]:
        """By room and section, with cells that stand nowhere in particular last."""
        places = defaultdict(list)
        for cell, tile in self.tiles.items():
            places[self.layout.place(cell)].append(tile)
        rooms: dict[str, dict[str, list[Tile]]] = {}
        for place in sorted(
            places, key=lambda at: (not at.room, natural_order(at.room), not at.section, natural_order(at.section))
        ):
            rooms.setdefault(place.room, {})[place.section] = places[place]
        return rooms

    @cached_property
    def counts(self) -> dict[str, Counter[str]]:
        """For each room, its cells in each condition, and those of each further kind."""
        counts: dict[str, Counter[str]] = {room: Counter() for room in self.rooms}
        for cell, tile in self.tiles.items():
            counts[self.layout.place(cell).room].update([tile.condition, *tile.kinds])
        return counts

    @cached_property
    def provisional(self) -> list[str]:
        """The measured indicators whose range, for some running cell, nobody has confirmed."""
        running = [each.cell for each in self.statuses if each.stage == "running"]
        measured = {name for each in self.statuses for name in each.measurements}
        today = pd.DataFrame({"cell": running, "time": pd.Timestamp(self.now), "stage": "running"})
        limits = {name: self.potline.limits(today, name) for name in self.potline.ranged_indicators if name in measured}
        return [name for name, of_cells in limits.items() if of_cells.dropna()["provisional"].any()]

    def _tile(self, of_cell: CellStatus, visit: Visit | None) -> Tile:
        condition = of_cell.condition(self.now)
        return Tile(of_cell, condition, bool(of_cell.flags) and condition not in UNJUDGED, visit)


def snapshot(db: Connection) -> Snapshot:
    now, model = utc_now(), models.serving(db)
    version = status.version(db), model and model.id, now.timestamp() // KEPT_FOR.total_seconds()

    def take() -> Snapshot:
        alarming, on_trial = tuple(service().config.alerts.states), bool(model and model.on_trial)
        return Snapshot(now, status.of_all(db), load_potline(service(), db), alarming, bool(model), on_trial)

    return remembered("snapshot", version, take)
