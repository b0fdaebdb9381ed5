"""The [alerts] block, and its [[alerts.notify]] channels."""

import re
from typing import Literal, Self

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from cellwatch.config.base import Block
from cellwatch.language import LANGUAGES
from cellwatch.plant.alerts import Alert
from cellwatch.plant.states import State


class Channel(Block):
    url: SecretStr  # apprise's, which usually holds a password or a token
    name: str = Field("", max_length=64)  # what logs and pages call it; by default the URL's scheme
    about: Literal["all", "cells", "service"] = "all"
    rooms: list[str] = Field(default_factory=list)  # none means all

    @model_validator(mode="after")
    def _has_a_scheme(self) -> Self:
        if not (scheme := re.match(r"([a-zA-Z][\w+]{1,19})://", self.url.get_secret_value())):
            raise ValueError("url must look like mailto://user:password@host?to=address or json://host/path")
        self.name = self.name or scheme[1]
        return self

    def wants(self, alert: Alert) -> bool:
        if alert.is_about_the_service:
            return self.about != "cells"
        return self.about != "service" and (not self.rooms or alert.room in ("", *self.rooms))


class Alerts(Block):
    states: list[State] = ["L"]  # noqa: RUF012 - pydantic copies defaults
    clear_after_hours: float = Field(36, ge=0, le=24 * 14)
    section_share: float = Field(1 / 3, gt=0, le=1)
    digest_minutes: float = Field(10, ge=0, le=24 * 60)
    language: str = "en"
    pages_url: HttpUrl | None = None  # notifications link to it
    notify: list[Channel] = Field(default_factory=list)

    @field_validator("language")
    @classmethod
    def _is_spoken(cls, language: str) -> str:
        if language not in LANGUAGES:
            raise ValueError(f"it is one of {', '.join(LANGUAGES)}")
        return language

    @field_validator("notify")
    @classmethod
    def _are_told_apart(cls, channels: list[Channel]) -> list[Channel]:
        if len({channel.name for channel in channels}) < len(channels):
            raise ValueError("give each channel a name of its own")
        return channels
