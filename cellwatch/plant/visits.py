"""Which cells need a visit, in what order, and why."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

from cellwatch.language import _
from cellwatch.plant import words
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.layout import Layout, natural_order
from cellwatch.plant.status import LOOK_BACK, CellStatus, Flag, Reason

Urgency = Literal["alarm", "range", "silent"]  # the worst first

FAR_OUTSIDE = 0.25  # of the range's width
LASTING_READINGS = 2
SHARED_BY_CELLS = 5  # at least, and by half of the section


@dataclass(frozen=True)
class Visit:
    status: CellStatus
    urgency: Urgency
    since: datetime
    weight: float = 0  # orders visits of one urgency
    flags: Sequence[Flag] = ()  # the worst first

    def reason(self) -> str:
        if self.urgency == "silent":
            return _("No readings arrive, though other cells have them")
        if self._leads_with_a_flag:
            return describe_flag(self.flags[0])
        return describe_reason(self.status.reasons[0]) if self.status.reasons else _("Several small changes together")

    @property
    def further_flags(self) -> int:
        """How many broken ranges the reason leaves unsaid."""
        return len(self.flags) - self._leads_with_a_flag

    @property
    def _leads_with_a_flag(self) -> bool:
        """A slight breach does not explain an alarm, if the model can."""
        return bool(self.flags) and (self.urgency == "range" or stands_out(self.flags[0]) or not self.status.reasons)


@dataclass(frozen=True)
class SharedBreach:
    """A range that most of a section breaks has one cause, and is no reason to visit each of its cells."""

    section: str
    indicator: str
    side: str
    cells: int
    of_cells: int


def visit_list(
    statuses: Sequence[CellStatus], now: datetime, alarming: Collection[str], on_trial: bool, layout: Layout
) -> list[Visit]:
    """Worst first. A doubtful state, or one reading just outside its range, is not enough by itself."""
    shared = {(each.section, each.indicator, each.side) for each in shared_breaches(statuses, now, layout)}
    visits = _silent_cells(statuses, now)
    for status in _watched(statuses, now):
        section = layout.place(status.cell).section
        flags = [flag for flag in worst_first(status.flags) if (section, flag["indicator"], side(flag)) not in shared]
        if visit := _visit(status, flags, now, alarming, on_trial):
            visits.append(visit)
    return sorted(visits, key=lambda v: (get_args(Urgency).index(v.urgency), -v.weight, natural_order(v.status.cell)))


def shared_breaches(statuses: Sequence[CellStatus], now: datetime, layout: Layout) -> list[SharedBreach]:
    placed = [(layout.place(status.cell).section, status.flags) for status in _watched(statuses, now)]
    sizes = Counter(section for section, _flags in placed)
    counts = Counter((section, flag["indicator"], side(flag)) for section, flags in placed for flag in flags)
    breaches = (SharedBreach(*key, count, sizes[key[0]]) for key, count in counts.most_common())
    return [breach for breach in breaches if breach.cells >= max(SHARED_BY_CELLS, breach.of_cells / 2)]


def is_mostly_stale(statuses: Sequence[CellStatus], now: datetime) -> bool:
    """Then the fault is in the data's path, not in the cells."""
    conditions = Counter(status.condition(now) for status in statuses)
    return conditions["stale"] > (len(statuses) - conditions["stopped"]) / 2


def side(flag: Flag) -> str:
    return "high" if flag["value"] > flag["upper"] else "low"


def worst_first(flags: Sequence[Flag]) -> list[Flag]:
    return sorted(flags, key=_severity, reverse=True)


def describe_flag(flag: Flag) -> str:
    name = flag["indicator"]
    shown = {"indicator": words.indicator_name(name), "value": words.amount(flag["value"], name)}
    if side(flag) == "high":
        return _("%(indicator)s %(value)s, above %(limit)s", **shown, limit=words.number(flag["upper"], name))
    return _("%(indicator)s %(value)s, below %(limit)s", **shown, limit=words.number(flag["lower"], name))


def describe_reason(reason: Reason) -> str:
    """The value is the level of the last few days, which need not be the newest reading's."""
    name = reason["indicator"]
    value, usual = (
        round(level, INDICATORS[name].decimals or int(level < 10)) for level in (reason["value"], reason["usual"])
    )
    shown = {
        "indicator": words.indicator_name(name),
        "value": words.amount(value, name),
        "usual": words.number(usual, name),
    }
    if reason["against"] == "plant":
        return _("%(indicator)s lately %(value)s, other cells %(usual)s", **shown)
    return _("%(indicator)s lately %(value)s, usually %(usual)s", **shown)


def lasted(since: datetime, now: datetime) -> str:
    span = now - since
    return words.duration(span) if span < LOOK_BACK else _("over %(time)s", time=words.duration(LOOK_BACK))


def _watched(statuses: Sequence[CellStatus], now: datetime) -> list[CellStatus]:
    return [status for status in statuses if status.condition(now) not in ("stopped", "stale") and not status.outage]


def _visit(
    status: CellStatus, flags: list[Flag], now: datetime, alarming: Collection[str], on_trial: bool
) -> Visit | None:
    condition, weight = status.condition(now), sum(map(_severity, flags))
    if condition in alarming and not on_trial and status.state_since:
        days = (now - status.state_since) / timedelta(days=1)
        weight += 2 * status.probabilities[condition] + 0.1 * min(days, 5)
        return Visit(status, "alarm", status.state_since, weight, flags)
    suspected = condition in ("unsure", *alarming) and status.state in alarming
    if flags and (suspected or any(map(stands_out, flags))):
        return Visit(status, "range", datetime.fromtimestamp(flags[0]["since"], UTC), weight + 0.5 * suspected, flags)
    return None


def _silent_cells(statuses: Sequence[CellStatus], now: datetime) -> list[Visit]:
    """One that has been silent for a month is out of service, whether or not anybody said so."""
    if is_mostly_stale(statuses, now):
        return []
    stale = (status for status in statuses if status.condition(now) == "stale" and not status.outage)
    return [Visit(status, "silent", status.time) for status in stale if status.time and now - status.time < LOOK_BACK]


def _excess(flag: Flag) -> float:
    width = flag["upper"] - flag["lower"]
    return max(flag["value"] - flag["upper"], flag["lower"] - flag["value"]) / (width or 1)


def stands_out(flag: Flag) -> bool:
    return flag["readings"] >= LASTING_READINGS or _excess(flag) >= FAR_OUTSIDE


def _severity(flag: Flag) -> float:
    return min(_excess(flag), 1) + 0.05 * min(flag["readings"], 5)
