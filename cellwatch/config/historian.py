"""The [[historian]] blocks."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from cellwatch.config.base import Database, refuse_unknown
from cellwatch.config.plant import DateOrder, ZoneName
from cellwatch.plant.indicators import INDICATOR_NAMES, INDICATORS, Gathering
from cellwatch.plant.life import Stage

FILES = "files"  # the source of everything imported
WIDE_COLUMNS = ["cell", "time", "time_of_day", "id", "stage", *INDICATOR_NAMES]
TAG_COLUMNS = ["tag", "time", "time_of_day", "value", "quality", "cell", "id"]


def check_units(units: dict[str, str]) -> dict[str, str]:
    refuse_unknown(units, INDICATOR_NAMES)
    for name, unit in units.items():
        if unit not in (known := INDICATORS[name].factors):
            raise ValueError(f"{name} cannot be in '{unit}'; its units are {', '.join(map(repr, known))}")
    return units


class Historian(Database):
    name: str = Field("", max_length=100)
    table: str | None = None
    query: str | None = None
    columns: dict[str, str]
    tags: dict[str, str] = Field(default_factory=dict)  # indicator → the tag's name, with {cell} in it
    good_quality: list[float | str] = Field(default_factory=list)
    units: Annotated[dict[str, str], AfterValidator(check_units)] = Field(default_factory=dict)
    stages: dict[str, Stage] = Field(default_factory=dict)
    timezone: ZoneName | None = None
    date_order: DateOrder | None = None
    dates_only: bool = False
    gather: Literal["day", "shift", "none"] | None = None
    rules: dict[str, Gathering] = Field(default_factory=dict)
    window_days: int | None = Field(None, ge=1, le=3650)
    full_pass_hours: float = Field(24, gt=0, le=24 * 365)
    timeout_seconds: float = Field(60, gt=0, le=1800)

    @property
    def indicators(self) -> list[str]:
        return [name for name in INDICATOR_NAMES if name in self.columns or name in self.tags]

    @property
    def period(self) -> Literal["day", "shift"] | None:
        """What samples are gathered into."""
        gather = self.gather or ("day" if self.tags else "none")
        return None if gather == "none" else gather

    @property
    def trailing_days(self) -> int:
        """Lab values come days late, but frequent samples are many."""
        return self.window_days or (3 if self.period else 14)

    @field_validator("tags", "rules")
    @classmethod
    def _is_by_indicator(cls, given: dict[str, str]) -> dict[str, str]:
        refuse_unknown(given, INDICATOR_NAMES)
        return given

    @model_validator(mode="after")
    def _says_what_to_read(self) -> Self:
        if bool(self.table) == bool(self.query):
            raise ValueError("set either table or query")
        has_tags = bool(self.tags) or "tag" in self.columns
        refuse_unknown(self.columns, TAG_COLUMNS if has_tags else WIDE_COLUMNS)
        for needed in ("tag", "time", "value") if has_tags else ("cell", "time"):
            if needed not in self.columns:
                raise ValueError(f"columns must say which one is the {needed}")
        if has_tags and not self.tags:
            raise ValueError('a tag table needs tags, such as tags = { temperature = "Pot{cell}.BathTemp" }')
        if not self.indicators and "stage" not in self.columns:
            raise ValueError(f"columns must name a stage or an indicator: {', '.join(INDICATOR_NAMES)}")
        return self

    @model_validator(mode="after")
    def _says_how_to_read_times(self) -> Self:
        if self.dates_only and "time_of_day" in self.columns:
            raise ValueError("dates_only would drop columns.time_of_day; remove one of them")
        return self

    @model_validator(mode="after")
    def _says_how_to_read_tags(self) -> Self:
        for name, pattern in self.tags.items():
            if ("{cell}" in pattern) != ("cell" not in self.columns):
                raise ValueError(f"tags.{name} must hold {{cell}}, or else columns must name the cell")
        if ("quality" in self.columns) != bool(self.good_quality):
            raise ValueError("columns.quality and good_quality go together: good is [192] in Ignition, [0] in AVEVA")
        if self.rules and not self.period:
            raise ValueError('rules need gather = "day" or "shift"')
        return self


def _with_names(blocks: list[Historian]) -> list[Historian]:
    """Stored values are kept under the source's name, so adding a block never renames an earlier one."""
    taken = Counter([FILES, *(block.name for block in blocks if block.name)])
    if repeated := [name for name, count in taken.items() if count > 1]:
        raise ValueError(f"the name '{repeated[0]}' is taken; give each historian its own")
    for block in blocks:
        if not block.name:
            usual = block.table or "query"
            taken[usual] += 1
            block.name = usual if taken[usual] == 1 else f"{usual} ({taken[usual]})"
    return blocks


def _is_not_a_single_table(blocks: Any) -> Any:
    if isinstance(blocks, dict):
        raise ValueError("write [[historian]], with two pairs of brackets")
    return blocks


Historians = Annotated[list[Historian], BeforeValidator(_is_not_a_single_table), AfterValidator(_with_names)]
