"""When a cell's status raises an alert, and when it ends one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import cast

from cellwatch.plant.alerts import Alert, Ending, Key, Kind, Sign
from cellwatch.plant.layout import Scope
from cellwatch.plant.potline import Potline
from cellwatch.plant.status import LOOK_BACK, CellStatus, Flag
from cellwatch.plant.visits import side, stands_out

CONFIRMING_READINGS = 2  # in a row, for a doubted state
OLD_SILENCE = timedelta(days=14)  # a cell that was found already silent for longer is history, not news

_ALWAYS = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class CellRules:
    potline: Potline
    now: datetime
    read_at: datetime  # when the historians were last read; until then, a late reading may only be waiting there
    judged_at: datetime  # when these rules were last applied
    alarming_states: Collection[str]
    models_on_trial: Collection[int]
    clear_after: timedelta

    def signs(self, status: CellStatus) -> Iterator[tuple[Key, Sign]]:
        if status.stage != "running" or status.outage:
            return
        scope = Scope("cell", status.cell)
        if status.condition(self.now) == "stale":
            yield from self._silence(status, scope)
            return
        yield from self._state(status, scope)
        for flag in status.flags:
            if not flag["provisional"] and self._counts(status, _moment(flag["time"])):
                yield Key(cast(Kind, side(flag)), flag["indicator"], scope), _breach(flag)

    def ending(self, alert: Alert, status: CellStatus) -> Ending | None:
        """For an alert whose sign is gone. Without fresh evidence it stays open."""
        if status.stage != "running":
            return "stopped"
        if status.condition(self.now) == "stale":
            return None
        if alert.kind == "silent":
            return "recovered"
        if status.outage:
            return None
        ending = self._end_of_state(alert, status) if alert.kind == "state" else self._end_of_breach(alert, status)
        return ending or ("lapsed" if self.now - alert.seen_at > LOOK_BACK else None)

    def _silence(self, status: CellStatus, scope: Scope) -> Iterator[tuple[Key, Sign]]:
        if status.time and status.stale_at:
            overdue_at = max(status.time, self._watched_since(status.cell)) + (status.stale_at - status.time)
            is_news = overdue_at < self.read_at and status.stale_at > self.judged_at - OLD_SILENCE
            yield Key("silent", "", scope), Sign(status.time, status.time, {}, enough=is_news)

    def _state(self, status: CellStatus, scope: Scope) -> Iterator[tuple[Key, Sign]]:
        if status.state in self.alarming_states and status.state and (seen_at := self._state_time(status)):
            details = {"probability": status.probabilities[status.state], "reasons": status.reasons}
            enough = not status.doubt or status.state_readings >= CONFIRMING_READINGS
            yield Key("state", status.state, scope), Sign(status.state_since or seen_at, seen_at, details, enough)

    def _end_of_state(self, alert: Alert, status: CellStatus) -> Ending | None:
        if alert.subject not in self.alarming_states or status.model in self.models_on_trial:
            return "withdrawn"
        seen_at = self._state_time(status)
        is_informed = status.doubt in ("", "unsure")
        return "recovered" if seen_at and is_informed and self._has_settled(alert, seen_at) else None

    def _end_of_breach(self, alert: Alert, status: CellStatus) -> Ending | None:
        if not (measurement := status.measurements.get(alert.subject)):
            return None
        measured_at = _moment(measurement["time"])
        if not self._counts(status, measured_at):
            return None
        only_provisional = any((side(flag), flag["indicator"]) == alert.key[:2] for flag in status.flags)
        if only_provisional or measured_at <= alert.seen_at:  # the range has changed, or the value was corrected
            return "withdrawn"
        return "recovered" if self._has_settled(alert, measured_at) else None

    def _has_settled(self, alert: Alert, seen_at: datetime) -> bool:
        """Counted between readings, not by the clock, so that waiting alone clears nothing."""
        return seen_at > alert.seen_at and seen_at - alert.seen_at >= self.clear_after

    def _state_time(self, status: CellStatus) -> datetime | None:
        """None unless the state can be acted on."""
        is_usable = status.condition(self.now) != "no_state" and status.model not in self.models_on_trial
        return status.state_time if is_usable and self._counts(status, status.state_time or _ALWAYS) else None

    def _counts(self, status: CellStatus, read_at: datetime) -> bool:
        return read_at >= self._watched_since(status.cell)

    def _watched_since(self, cell: str) -> datetime:
        """Its last change of stage or end of an outage. Readings from before that say nothing of the cell today."""
        outages = (e for e in self.potline.events if e.kind == "outage" and self.potline.layout.covers(e.scope, cell))
        ends = [outage.until for outage in outages if outage.until and outage.until <= self.now]
        return max([self._stage_changed_at.get(cell, _ALWAYS), *ends])

    @cached_property
    def _stage_changed_at(self) -> dict[str, datetime]:
        return {phase.cell: phase.since for phase in self.potline.phases if phase.since <= self.now}


def _breach(flag: Flag) -> Sign:
    details = {"value": flag["value"], "lower": flag["lower"], "upper": flag["upper"]}
    return Sign(_moment(flag["since"]), _moment(flag["time"]), details, stands_out(flag))


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
