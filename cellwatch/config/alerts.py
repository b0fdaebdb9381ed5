"""The [alerts] block."""

from cellwatch.config.base import Block
from cellwatch.plant.states import State


class Alerts(Block):
    states: list[State] = ["L"]  # noqa: RUF012 - pydantic copies defaults
