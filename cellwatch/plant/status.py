"""A cell as it stands now: what the overview, the alerts and the API all show."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, TypedDict

from cellwatch.plant.life import Stage
from cellwatch.plant.states import State

LOOK_BACK = timedelta(days=30)  # a state or flag that has lasted longer is reported as this long

Condition = Literal["stopped", "stale", "start-up", "no_state", "unsure", "H", "F", "L"]


class Measurement(TypedDict):
    value: float
    time: int  # epoch seconds


class Flag(TypedDict):
    indicator: str
    value: float
    lower: float
    upper: float
    provisional: bool
    time: int  # epoch seconds
    since: int  # the first of the unbroken run of values outside on this side
    readings: int  # the length of that run


class Reason(TypedDict):
    indicator: str
    value: float
    usual: float
    against: Literal["cell", "plant"]  # whose usual value that is
    weight: float


@dataclass(frozen=True, slots=True)
class CellStatus:
    cell: str
    stage: Stage
    outage: bool
    time: datetime | None  # of the newest reading with anything usable
    stale_at: datetime | None  # when that reading, with no successor, stops speaking for the cell
    measurements: dict[str, Measurement]  # the newest of each indicator, while it holds
    flags: list[Flag]
    state: State | None
    state_time: datetime | None
    state_since: datetime | None
    state_readings: int  # how many readings in a row have had this state
    probabilities: dict[str, float]
    doubt: str  # "", "unsure", "sparse" or "unfamiliar"
    reasons: list[Reason]
    model: int | None

    def condition(self, now: datetime) -> Condition:
        """Whatever casts doubt on the state comes before the state, so that missing data never looks normal."""
        if self.stage == "stopped":
            return "stopped"
        if self.time is None or self.stale_at is None or now > self.stale_at:
            return "stale"
        if self.stage == "start-up":
            return "start-up"
        if self.state is None or self.state_time is None or now - self.state_time > self.stale_at - self.time:
            return "no_state"
        return "unsure" if self.doubt else self.state
