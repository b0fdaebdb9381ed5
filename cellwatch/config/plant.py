"""The [plant] and [ranges] blocks."""

import codecs
import re
from datetime import time
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, field_validator

from cellwatch.config.base import Block, Clock, nearest, refuse_unknown
from cellwatch.plant.indicators import INDICATOR_NAMES, INDICATORS
from cellwatch.plant.layout import USUAL_PATTERN


def _are_limits(ranges: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    refuse_unknown(ranges, INDICATOR_NAMES)
    for name, (lower, upper) in ranges.items():
        least, most = INDICATORS[name].possible
        if lower >= upper:
            raise ValueError(f"{name}: the lower limit must come first, and be below the upper")
        if upper < least or lower > most:
            raise ValueError(f"{name}: no possible value ({least} to {most}) is in this range; check the unit")
    return ranges


def check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = nearest(name, sorted(available_timezones()))
        raise ValueError(f"'{name}' is not a time zone, written as Area/City; the nearest name is '{known}'") from None
    return name


ZoneName = Annotated[str, AfterValidator(check_zone)]
DateOrder = Literal["dmy", "mdy", "ymd"]
Ranges = Annotated[dict[str, tuple[float, float]], AfterValidator(_are_limits)]


class Plant(Block):
    timezone: ZoneName
    name: str = ""
    shifts: tuple[Clock, ...] = Field((time(0), time(8), time(16)), min_length=1)
    encoding: str = "utf-8"
    date_order: DateOrder | None = None
    cell_pattern: str = USUAL_PATTERN
    rooms: dict[str, dict[str, list[str]]] = Field(default_factory=dict)  # room → section → cells
    startup_days: int = Field(90, ge=1, le=365)
    stale_after_hours: float | None = Field(None, gt=0, le=24 * 365)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        try:
            codecs.lookup(name)
        except LookupError:
            raise ValueError(f"'{name}' is not an encoding; usual ones are utf-8 and gb18030") from None
        return name

    @field_validator("cell_pattern")
    @classmethod
    def _names_a_place(cls, pattern: str) -> str:
        try:
            groups = re.compile(pattern).groupindex
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if not groups.keys() & {"room", "section"}:
            raise ValueError("it needs a group (?P<room>...) or (?P<section>...)")
        return pattern
