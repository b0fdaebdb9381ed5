"""The one place where the config and the store are wired together."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from cellwatch.config import Config
from cellwatch.plant.layout import Layout
from cellwatch.store import schema
from cellwatch.store.database import Store

if TYPE_CHECKING:
    from cellwatch.plant.calendar import Calendar


@dataclass(frozen=True)
class Service:
    config: Config
    store: Store

    @classmethod
    def open(cls, config: Config) -> Self:
        store = Store.at(config.store.address)
        schema.verify(store, config.plant.timezone)
        return cls(config, store)

    @classmethod
    def create(cls, config: Config) -> Self:
        """Creates the store, or upgrades it."""
        store = Store.at(config.store.address)
        schema.upgrade(store, config.plant.timezone)
        return cls(config, store)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.config.plant.cell_pattern, self.config.plant.rooms)

    @cached_property
    def calendar(self) -> "Calendar":
        from cellwatch.plant.calendar import Calendar  # a process that only supervises jobs does without pandas

        return Calendar(self.config.plant.zone, self.config.plant.shifts)
