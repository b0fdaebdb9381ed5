"""The day or shift that a report is about."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self

import pandas as pd

from cellwatch.plant.calendar import Calendar


@dataclass(frozen=True)
class Period:
    day: date  # on which the production day begins
    shift: int | None  # counted from 0; None for the whole day
    since: datetime
    until: datetime

    @classmethod
    def of(cls, calendar: Calendar, day: date, shift: int | None = None) -> Self:
        opening = datetime.combine(day, calendar.shifts[0])
        starts = [datetime.combine(day + timedelta(days=clock < opening.time()), clock) for clock in clocks(calendar)]
        bounds = calendar.to_utc(pd.Series([*starts, opening + timedelta(days=1)])).dt.to_pydatetime().tolist()
        return cls(day, shift, *((bounds[0], bounds[-1]) if shift is None else bounds[shift : shift + 2]))

    @classmethod
    def around(cls, calendar: Calendar, moment: datetime, *, whole_day: bool) -> Self:
        day = calendar.day_start(moment).astimezone(calendar.zone).date()
        if whole_day:
            return cls.of(calendar, day)
        shifts = (cls.of(calendar, day, shift) for shift in range(len(clocks(calendar))))
        return next(period for period in shifts if moment < period.until)

    def previous(self, calendar: Calendar) -> Self:
        return self.around(calendar, self.since - timedelta(seconds=1), whole_day=self.shift is None)

    def following(self, calendar: Calendar) -> Self:
        return self.around(calendar, self.until, whole_day=self.shift is None)


def clocks(calendar: Calendar) -> list[time]:
    """When each shift begins, in the order in which they follow each other in a production day."""
    return sorted(set(calendar.shifts), key=lambda clock: (clock < calendar.shifts[0], clock))
