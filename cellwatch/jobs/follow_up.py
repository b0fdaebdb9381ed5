"""What was open at the end of a period, what people did about alerts, and whether it worked."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection

from cellwatch.plant.alerts import Alert, Key
from cellwatch.store import alerts
from cellwatch.store.alerts import Step

FOLLOWED_FOR = timedelta(days=3)  # a cell answers a correction slowly, and may relapse
DEEDS = ("acknowledged", "shelved")

Outcome = Literal["open", "recovered", "returned", "ended"]


@dataclass(frozen=True)
class Deed:
    """An acknowledgement or a shelving, with what has become of its alert since."""

    step: Step
    alert: Alert
    outcome: Outcome
    is_earlier: bool  # than the period


def follow_up(db: Connection, since: datetime, until: datetime) -> tuple[list[Alert], list[Deed]]:
    """The alerts open at `until`; and the period's deeds, with earlier ones whose alerts were still open in it."""
    around = alerts.during(db, since, until + FOLLOWED_FOR, with_parts=True)
    raised = {alert.id: alert for alert in around if alert.raised_at <= until}
    raisings: dict[Key, list[datetime]] = {}
    for alert in around:
        raisings.setdefault(alert.key, []).append(alert.raised_at)
    steps = alerts.steps_during(db, since - FOLLOWED_FOR, until)
    done = [(step, raised[step.alert]) for step in steps if step.action in DEEDS and step.alert in raised]
    said = {(step.alert, step.who, step.note) for step, _ in done}
    deeds = [
        Deed(step, alert, _outcome(alert, raisings[alert.key]), step.time < since)
        for step, alert in done
        if (alert.part_of, step.who, step.note) not in said  # a shared alert passes its notes on to its cells' own
    ]
    return [alert for alert in raised.values() if not alert.part_of and _is_open(alert, until)], deeds


def _is_open(alert: Alert, moment: datetime) -> bool:
    return not alert.cleared_at or alert.cleared_at > moment


def _outcome(alert: Alert, raisings: Sequence[datetime]) -> Outcome:
    if not alert.cleared_at:
        return "open"
    if alert.ending != "recovered":
        return "ended"
    relapsed = any(timedelta(0) < raised - alert.cleared_at <= FOLLOWED_FOR for raised in raisings)
    return "returned" if relapsed else "recovered"
