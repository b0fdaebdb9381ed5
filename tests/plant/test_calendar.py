from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellwatch.plant.calendar import Calendar
from cellwatch.plant.layout import Layout, Place, natural_order

OSLO = Calendar(ZoneInfo("Europe/Oslo"), (time(6), time(14), time(22)))


def oslo(text):
    return datetime.fromisoformat(text).replace(tzinfo=OSLO.zone)


@pytest.mark.parametrize(
    ("wall", "utc"),
    [
        ("2026-07-01 02:30", "2026-07-01 00:30"),
        ("2026-10-25 02:30", "2026-10-25 00:30"),  # occurs twice
        ("2026-03-29 02:30", "2026-03-29 01:30"),  # never occurs
    ],
)
def test_every_wall_time_is_one_instant(wall, utc):
    assert OSLO.to_utc(pd.Series(pd.to_datetime([wall])))[0] == pd.Timestamp(utc, tz="UTC")


def test_the_small_hours_belong_to_the_night_shift_of_the_day_before():
    assert OSLO.day_start(oslo("2026-03-29 05:59")) == oslo("2026-03-28 06:00")
    assert OSLO.shift_start(oslo("2026-03-29 05:59")) == oslo("2026-03-28 22:00")
    assert OSLO.shift_start(oslo("2026-03-29 06:00")) == oslo("2026-03-29 06:00")


@given(st.datetimes(datetime(2026, 1, 1), datetime(2027, 1, 1), timezones=st.just(UTC)))
def test_a_moment_lies_in_its_shift_which_lies_in_its_day(moment):
    day, shift = OSLO.day_start(moment), OSLO.shift_start(moment)
    assert day <= shift <= moment < shift + pd.Timedelta(hours=9)
    assert OSLO.day_start(shift) == day


def test_a_cells_place_comes_from_the_list_or_else_the_pattern():
    layout = Layout(rooms={"North": {"A": ["2338"]}})
    assert layout.place("2337") == Place("2", "2-3")
    assert layout.place("2338") == Place("North", "North-A")
    assert layout.place("101") == Place("", "1")
    assert layout.place("spare") == Place("", "")


def test_cells_sort_as_people_count():
    assert sorted(["A10", "10", "A9", "9", "09"], key=natural_order) == ["09", "9", "10", "A9", "A10"]
