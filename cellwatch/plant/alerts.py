"""An alert: one condition of one cell, of much of a section, or of the service itself."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from cellwatch.plant.layout import Scope
from cellwatch.plant.status import CellStatus

LONGEST_SHELF = timedelta(days=7)

Kind = Literal["job", "channel", "state", "high", "low", "silent"]  # the most urgent first
Standing = Literal["raised", "acknowledged", "shelved", "cleared"]

# Only "recovered" says that anything got better.
Ending = Literal["recovered", "stopped", "withdrawn", "lapsed", "dispersed"]


class Key(NamedTuple):
    """At most one alert with a key is open."""

    kind: Kind
    subject: str  # the state, indicator, job or channel
    scope: Scope = Scope()  # a historian's alert is about the plant, and has the historian's name here


class Sign(NamedTuple):
    """A condition that is present."""

    since: datetime
    seen_at: datetime
    details: dict[str, Any]
    enough: bool = True  # to raise an alert; a weaker sign only keeps one open


@dataclass(frozen=True)
class Alert:
    kind: Kind
    subject: str
    scope: Scope
    room: str
    since: datetime  # when the condition began
    seen_at: datetime  # the newest reading or run that showed it
    raised_at: datetime
    details: dict[str, Any] = field(default_factory=dict)
    id: int = 0
    part_of: int | None = None  # the shared alert that stands for this one in lists and digests
    announced_at: datetime | None = None
    acknowledged_at: datetime | None = None
    shelved_until: datetime | None = None
    handled_by: str = ""  # who last acknowledged or shelved it
    note: str = ""
    cleared_at: datetime | None = None
    ending: Ending | None = None

    @property
    def key(self) -> Key:
        return Key(self.kind, self.subject, self.scope)

    @property
    def is_about_the_service(self) -> bool:
        return self.kind in ("job", "channel")

    @property
    def is_shared(self) -> bool:
        return self.scope.level != "cell" and not self.is_about_the_service

    @property
    def cells(self) -> list[str]:
        return [self.scope.name] if self.scope.level == "cell" else self.details.get("cells", [])

    def standing(self, now: datetime) -> Standing:
        if self.cleared_at:
            return "cleared"
        if self.shelved_until and now < self.shelved_until:
            return "shelved"
        return "acknowledged" if self.acknowledged_at else "raised"

    def is_easing(self, status: CellStatus) -> bool:
        """Its cell's newest evidence no longer shows it, but not yet for long enough to clear it."""
        if self.kind == "state":
            return status.state_time is not None and status.state_time > self.seen_at and status.state != self.subject
        measured = status.measurements.get(self.subject)
        is_flagged = any(flag["indicator"] == self.subject for flag in status.flags)
        return measured is not None and measured["time"] > self.seen_at.timestamp() and not is_flagged

    def is_news(self, now: datetime) -> bool:
        """It has not been announced, or not since it came off the shelf."""
        told = self.announced_at and self.announced_at >= (self.shelved_until or self.announced_at)
        return self.standing(now) == "raised" and self.part_of is None and not told
