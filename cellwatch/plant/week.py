"""How each cell stood at the end of a period, and the week that led there."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple, Self, get_args

import pandas as pd

from cellwatch.plant.calendar import DAY, Calendar
from cellwatch.plant.indicators import INDICATOR_NAMES, INDICATORS
from cellwatch.plant.periods import Period
from cellwatch.plant.potline import Potline
from cellwatch.plant.ranges import is_outside
from cellwatch.plant.readings import has_values
from cellwatch.plant.states import STATES
from cellwatch.plant.status import CellStatus, Condition

DAYS = 7
CHRONIC_DAYS = 5
SPAN = timedelta(days=DAYS, hours=1)  # a clock change may add the hour

Course = Literal["new", "chronic", "continuing", "recovered"]
COURSES: list[Course] = list(get_args(Course))

_BLANK = CellStatus("", "running", False, None, None, {}, [], None, None, None, 0, {}, "", [], None)


class Breach(NamedTuple):
    indicator: str
    value: float
    lower: float
    upper: float
    days: int  # of the week, on which a value was outside


@dataclass(frozen=True)
class CellWeek:
    cell: str
    condition: Condition
    course: Course | None  # of its alarm
    days: list[str | None]  # each day's last state or "unsure", the oldest first
    breaches: list[Breach]

    @property
    def chronic_breaches(self) -> list[Breach]:
        return [breach for breach in self.breaches if breach.days >= CHRONIC_DAYS]


@dataclass(frozen=True)
class Week:
    potline: Potline
    period: Period
    rows: pd.DataFrame  # usable readings, annotated, with their states and `day` (0 to 6), by cell and time

    @classmethod
    def of(
        cls, potline: Potline, calendar: Calendar, period: Period, readings: pd.DataFrame, states: pd.DataFrame
    ) -> Self:
        """Days are counted back from the period's end on the wall clock, so a day report's are production days."""
        usable = potline.annotate(readings[has_values(readings)])
        rows = usable.merge(states, on=["cell", "time"], how="left")
        end = period.until.astimezone(calendar.zone).replace(tzinfo=None)
        rows = rows.assign(day=DAYS + (calendar.to_wall(rows["time"]) - end) // DAY, doubt=rows["doubt"].fillna(""))
        return cls(potline, period, rows[rows["day"] >= 0])

    def cells(
        self, names: Sequence[str], end: datetime, patience: timedelta, alarming: Collection[str]
    ) -> list[CellWeek]:
        """`end` is the period's, or the present while it lasts."""
        conditions, breaches = dict(self._conditions(names, end, patience)), self._breaches()
        scored = self.rows[self.rows["state"].notna() & (self.rows["stage"] == "running")]
        earlier = scored[(scored["doubt"] == "") & (scored["time"] < self.period.since)]
        before, days = _last(earlier, "state"), _days(scored)
        return [
            CellWeek(
                cell,
                conditions[cell],
                _course(before.get(cell), conditions[cell], days[cell], alarming),
                days[cell],
                [] if conditions[cell] in ("stopped", "stale") else breaches[cell],
            )
            for cell in names
        ]

    def trends(self, group_of: Mapping[str, str] | None = None) -> dict[str, dict[str, list[float]]]:
        """Per group and indicator, each day's median of the running cells, or NaN. Counts, mostly 0, are averaged."""
        running = self._running
        by_day = running.assign(group=running["cell"].map(group_of) if group_of else "").groupby(["group", "day"])
        counts = [name for name, indicator in INDICATORS.items() if indicator.gathering == "sum"]
        levels = [name for name in INDICATOR_NAMES if name not in counts]
        typical = by_day[levels].median().join(by_day[counts].mean())[INDICATOR_NAMES]
        names = typical.index.unique("group")
        every_day = typical.reindex(pd.MultiIndex.from_product([names, range(DAYS)])).to_numpy()
        cube = every_day.reshape(len(names), DAYS, len(INDICATOR_NAMES)).transpose(0, 2, 1).tolist()
        return {name: dict(zip(INDICATOR_NAMES, lines, strict=True)) for name, lines in zip(names, cube, strict=True)}

    @cached_property
    def _running(self) -> pd.DataFrame:
        return self.rows.loc[self.rows["stage"] == "running", ["cell", "day", *INDICATOR_NAMES]]

    def _conditions(self, names: Sequence[str], end: datetime, patience: timedelta) -> Iterator[tuple[str, Condition]]:
        scored = self.rows[self.rows["state"].notna()].drop_duplicates("cell", keep="last")
        times = _last(self.rows, "time")
        state_times, states, doubts = (_last(scored, column) for column in ("time", "state", "doubt"))
        last_moment = pd.Timestamp(end - timedelta(seconds=1))
        stages = self.potline.annotate(pd.DataFrame({"cell": names, "time": last_moment}))["stage"]
        for cell, stage in zip(names, stages, strict=True):
            time = times.get(cell)
            judged = {"state": states.get(cell), "state_time": state_times.get(cell), "doubt": doubts.get(cell, "")}
            yield (
                cell,
                replace(_BLANK, stage=stage, time=time, stale_at=time and time + patience, **judged).condition(end),
            )

    def _breaches(self) -> dict[str, list[Breach]]:
        """Each cell's newest values that are outside their ranges, while they still speak for it."""
        found: dict[str, list[Breach]] = defaultdict(list)
        numbered = self.rows.assign(number=pd.factorize(self.rows["cell"])[0])  # far quicker to compare than names
        age = numbered.groupby("number")["day"].transform("last") - numbered["day"]
        for name in self.potline.ranged_indicators:
            rows = numbered.loc[numbered[name].notna(), ["cell", "number", "time", "stage", "day", name]]
            rows = rows.join(self.potline.limits(rows, name))
            outside = is_outside(rows[name], rows["lower"], rows["upper"])
            days = rows[outside].groupby("cell")["day"].nunique().to_dict()
            newest = ~rows["number"].duplicated(keep="last") & (age[rows.index] <= max(INDICATORS[name].holds_days, 1))
            for cell, value, lower, upper in rows.loc[outside & newest, ["cell", name, "lower", "upper"]].to_numpy():
                found[cell].append(Breach(name, value, lower, upper, days[cell]))
        return found


def _course(before: str | None, condition: str, days: list[str | None], alarming: Collection[str]) -> Course | None:
    """Only a sure state ends an alarm: a cell that fell silent, stopped or became unsure has not recovered."""
    if condition not in alarming:
        return "recovered" if condition in STATES and before in alarming else None
    if sum(state in alarming for state in days) >= CHRONIC_DAYS:
        return "chronic"
    return "continuing" if before in alarming else "new"


def _last(rows: pd.DataFrame, column: str) -> dict:
    last = rows.drop_duplicates("cell", keep="last")
    values = last[column].dt.to_pydatetime() if column == "time" else last[column]
    return dict(zip(last["cell"].tolist(), values.tolist(), strict=True))


def _days(scored: pd.DataFrame) -> dict[str, list[str | None]]:
    days: dict[str, list[str | None]] = defaultdict(lambda: [None] * DAYS)
    shown = scored["state"].where(scored["doubt"] == "", "unsure")
    for cell, day, state in zip(scored["cell"].tolist(), scored["day"].tolist(), shown.tolist(), strict=True):
        days[cell][day] = state
    return days
