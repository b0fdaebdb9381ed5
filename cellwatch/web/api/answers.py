"""What the API answers. Times carry the plant's offset, and a missing number is null."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, create_model

from cellwatch.plant import alerts
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.life import Stage
from cellwatch.plant.states import State as Stability
from cellwatch.plant.status import Condition
from cellwatch.web.context import service

Time = Annotated[datetime, AfterValidator(lambda moment: moment.astimezone(service().config.plant.zone))]
Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The address of the next page, or null. Follow it even from an empty page.")


class Problem(BaseModel):
    error: str


class OfReading(BaseModel):
    cell: str
    time: Time


_values: dict[str, Any] = {name: (float | None, Field(description=each.unit)) for name, each in INDICATORS.items()}
Reading = create_model("Reading", __base__=OfReading, **_values)


class State(OfReading):
    state: Stability
    p_H: float
    p_F: float
    p_L: float
    model: int
    doubt: Annotated[str | None, AfterValidator(lambda doubt: doubt or None)]
    live: bool = Field(description="False if it was filled in afterwards.")


class Flag(OfReading):
    indicator: str
    value: float
    lower: float | None
    upper: float | None
    provisional: bool


class Measurement(BaseModel):
    value: float
    time: Time


class Cell(BaseModel):
    cell: str
    room: str
    section: str
    stage: Stage
    condition: Condition = Field(description="What the overview shows: the state, unless something casts doubt on it.")
    time: Time | None = Field(description="Of the newest reading.")
    stale_at: Time | None
    state: Stability | None = Field(description="The newest, however old or unsure. Act on `condition`.")
    state_time: Time | None
    state_since: Time | None
    probabilities: dict[str, float]
    model: int | None
    measurements: dict[str, Measurement]
    flags: list[Flag]


class Label(BaseModel):
    id: int
    cell: str
    time: Time
    label: Stability
    operator: str
    note: str
    superheat: float | None
    origin: str
    entered_by: str
    entered_at: Time


class Alert(BaseModel):
    id: int
    kind: alerts.Kind
    subject: str = Field(description="The state, indicator, job or channel.")
    level: Literal["plant", "room", "section", "cell"]
    name: str = Field(description="Of the room, section or cell.")
    cells: list[str]
    part_of: int | None = Field(description="The shared alert that stands for this one on the pages.")
    standing: alerts.Standing
    since: Time
    raised_at: Time
    acknowledged_at: Time | None
    shelved_until: Time | None
    handled_by: str
    note: str
    cleared_at: Time | None
    ending: alerts.Ending | None
