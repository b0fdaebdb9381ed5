"""What a caller may send."""

import base64
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from flask import abort, request
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
)

from cellwatch.errors import CellwatchError
from cellwatch.plant.labels import MAX_NAME_LENGTH, MAX_NOTE_LENGTH, POSSIBLE_SUPERHEAT
from cellwatch.plant.states import State
from cellwatch.web.context import parse_time, service

USUAL_LIMIT = 1000
MAX_LIMIT = 5000
MAX_BODY_BYTES = 16_384
MAX_KEY_LENGTH = 200
NO_NUL = r"^[^\x00]*$"


def _time(given: Any) -> datetime:
    if not isinstance(given, str):
        raise ValueError("a time is ISO 8601 text, such as 2026-03-31T14:30")
    try:
        moment = parse_time(given)
    except CellwatchError as error:
        raise ValueError(str(error)) from None
    is_only_a_date = len(given.strip()) <= len("2026-03-31")
    return datetime.combine(moment, service().config.plant.shifts[0], moment.tzinfo) if is_only_a_date else moment


Time = Annotated[
    datetime,
    PlainValidator(_time),
    WithJsonSchema({"type": "string", "examples": ["2026-03-31T14:30", "2026-03-31T14:30:00+08:00"]}),
]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH, pattern=NO_NUL)]


class Cursor(BaseModel):
    """Where a page starts. Callers get it as opaque text."""

    cell: Annotated[str, Field(pattern=NO_NUL)] = ""
    seconds: int = Field(0, ge=0, lt=2**33)
    id: int = Field(0, ge=0, lt=2**31)

    def as_text(self) -> str:
        return base64.urlsafe_b64encode(self.model_dump_json(exclude_defaults=True).encode()).decode().rstrip("=")


def _cursor(text: str) -> Cursor:
    try:
        return Cursor.model_validate_json(base64.urlsafe_b64decode(f"{text}=="))
    except ValueError:
        raise ValueError("take it from a page's `next`") from None


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)  # a mistyped filter must not pass for no filter


class Paging(Question):
    limit: int = Field(USUAL_LIMIT, ge=1, le=MAX_LIMIT)
    cursor: Annotated[Cursor, PlainValidator(_cursor), WithJsonSchema({"type": "string"})] = Field(
        default_factory=Cursor, description="Where to start. The address in a page's `next` holds it."
    )


class Period(Paging):
    since: Time | None = Field(None, description="Included. Without an offset, it is plant time.")
    until: Time | None = Field(None, description="Excluded.")


class Selection(Period):
    cell: Name | None = None


class AlertSelection(Paging):
    status: Literal["open", "all"] = "open"


class NewLabel(Question):
    cell: Annotated[Name, BeforeValidator(lambda cell: str(cell) if type(cell) is int else cell)]
    time: Time = Field(description="Without an offset, it is plant time.")
    label: State
    operator: Annotated[Name, AfterValidator(str.strip)] | None = Field(None, description="By default, the caller.")
    note: str = Field("", max_length=MAX_NOTE_LENGTH, pattern=NO_NUL)
    superheat: float | None = Field(
        None, ge=POSSIBLE_SUPERHEAT[0], le=POSSIBLE_SUPERHEAT[1], strict=True, description="Measured, in °C."
    )


class Retry(BaseModel):
    key: str = Field("", alias="Idempotency-Key", max_length=MAX_KEY_LENGTH, pattern=r"^[ -~]*$")


Asked = TypeVar("Asked", bound=BaseModel)


def from_query(kind: type[Asked]) -> Asked:
    return _checked(kind.model_validate, request.args.to_dict())


def from_headers(kind: type[Asked]) -> Asked:
    return _checked(kind.model_validate, dict(request.headers))


def from_body(kind: type[Asked]) -> Asked:
    request.max_content_length = MAX_BODY_BYTES
    if not request.is_json:
        abort(415, "Send JSON, with Content-Type: application/json.")
    return _checked(kind.model_validate_json, request.get_data())


def _checked(validate: Any, given: Any) -> Any:
    try:
        return validate(given)
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()[:10])
        abort(400, "; ".join(faults).replace("Value error, ", ""))
