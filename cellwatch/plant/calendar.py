"""Production days and shifts, on the plant's wall clock."""

from dataclasses import dataclass
from datetime import datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Calendar:
    zone: ZoneInfo
    shifts: tuple[time, ...]  # the first one begins the production day

    def to_utc(self, wall: pd.Series) -> pd.Series:
        """An hour that occurs twice is taken as the first, and one that is skipped as the hour after it."""
        first = np.ones(len(wall), dtype=bool)
        local = wall.dt.tz_localize(self.zone, ambiguous=first, nonexistent=pd.Timedelta(hours=1))
        return local.dt.tz_convert("UTC").dt.as_unit("s")

    def to_wall(self, times: pd.Series) -> pd.Series:
        return times.dt.tz_convert(self.zone).dt.tz_localize(None)

    def day_starts(self, times: pd.Series) -> pd.Series:
        return self.to_utc(self._wall_day_starts(self.to_wall(times)))

    def shift_starts(self, times: pd.Series) -> pd.Series:
        wall = self.to_wall(times)
        days = self._wall_day_starts(wall)
        offsets = pd.TimedeltaIndex(sorted((_since_midnight(shift) - self._opening) % DAY for shift in self.shifts))
        return self.to_utc(days + offsets[offsets.searchsorted(wall - days, side="right") - 1])

    def day_start(self, moment: datetime) -> datetime:
        return self.day_starts(pd.Series([moment])).iloc[0].to_pydatetime()

    def shift_start(self, moment: datetime) -> datetime:
        return self.shift_starts(pd.Series([moment])).iloc[0].to_pydatetime()

    @property
    def _opening(self) -> pd.Timedelta:
        return _since_midnight(self.shifts[0])

    def _wall_day_starts(self, wall: pd.Series) -> pd.Series:
        return (wall - self._opening).dt.floor("D") + self._opening


def _since_midnight(clock: time) -> pd.Timedelta:
    return pd.Timedelta(hours=clock.hour, minutes=clock.minute)
