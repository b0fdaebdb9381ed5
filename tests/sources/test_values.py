from datetime import date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from cellwatch.errors import CellwatchError
from cellwatch.plant.calendar import Calendar
from cellwatch.plant.indicators import INDICATORS
from cellwatch.sources.names import recognise, unit_named
from cellwatch.sources.numbers import AMBIGUOUS, UNREADABLE, read_numbers
from cellwatch.sources.times import Clock

CALENDAR = Calendar(ZoneInfo("Asia/Shanghai"), (time(8), time(20)))


def local(*values, **settings):
    read = CALENDAR.to_wall(Clock(CALENDAR, **settings).read(pd.Series(values, dtype=object)))
    return [None if pd.isna(moment) else f"{moment:%F %R}" for moment in read]


@pytest.mark.parametrize(
    "value",
    [
        *(datetime(2024, 3, 25, 14, 30), "2024-03-25 14:30:00.5", "2024-03-25T06:30Z", "2024-03-25 07:30:00 +01:00"),
        *("2024/3/25 14:30", "25.03.2024 14:30", "3/25/2024 2:30 PM", "2024年3月25日 下午2:30", "25-Mar-24 14:30"),
        *(
            "Monday, March 25th, 2024 at 2:30 p.m.",
            "２０２４－０３－２５ １４：３０",
            "2024-03-25 06:30 UTC",
            "20240325T1430",
        ),
        *(20240325143000, "202403251430", 1711348200, "1711348200000", Decimal(1711348200), 45376.604166667),
    ],
)
def test_a_time_is_the_same_however_it_is_written(value):
    assert local(value) == ["2024-03-25 14:30"]


@pytest.mark.parametrize("value", [date(2024, 3, 25), "2024-03-25", 20240325, "20240325", 45376.0, "25 March 2024"])
def test_a_date_is_the_start_of_the_production_day_in_any_zone(value):
    assert local(value, zone=ZoneInfo("UTC")) == ["2024-03-25 08:00"]


@pytest.mark.parametrize(
    "value", [None, "", "soon", "0000-00-00", 0, "1970-01-01", datetime.max, "2024-02-30", "2024-03-25 25:00", 1e300]
)
def test_a_placeholder_is_no_time(value):
    assert local(value, "2024-03-25") == [None, "2024-03-25 08:00"]


def test_the_end_of_a_day_may_be_written_24_00():
    assert local("2024-03-25 24:00") == ["2024-03-26 00:00"]


def test_day_and_month_are_told_apart_by_the_other_dates_or_the_setting():
    assert local("01/02/2024", "13/02/2024")[0] == local("01/02/2024", date_order="dmy")[0] == "2024-02-01 08:00"
    assert local("01/02/2024", "01/13/2024")[0] == local("24/01/02", date_order="ymd")[0] == "2024-01-02 08:00"


@pytest.mark.parametrize(
    ("values", "order"),
    [(["01/02/2024"], None), (["15/07/01"], None), (["13/01/2024", "01/13/2024"], None), (["01/13/2024"], "dmy")],
)
def test_a_doubtful_order_names_the_setting(values, order):
    with pytest.raises(CellwatchError, match="date_order"):
        local(*values, date_order=order)


@pytest.mark.parametrize(
    ("name", "text", "mark", "expected"),
    [
        ("molecular_ratio", "2,52", None, 2.52),
        ("molecular_ratio", "2,520", None, 2.52),
        ("temperature", "1,005", None, 1005),
        ("temperature", "1.005", ",", 1005),
        ("temperature", "1\u00a0005,5", ",", 1005.5),
        ("temperature", "９５０ ℃", None, 950),
        ("temperature", "9.5E+02", None, 950),
        ("metal_level", "23.3cm", None, 233),
        ("overfeed_count", "1,200", None, 1200),
        ("swing", "1,200", None, AMBIGUOUS),
        ("swing", "1,200", ",", 1.2),
        ("swing", "−0.02", None, -0.02),
        ("swing", " n/a ", None, np.nan),
        *(("temperature", text, None, UNREADABLE) for text in ("950 °F", ">950", "950-955", "inf", "9 5", "950%")),
    ],
)
def test_numbers_in_text(name, text, mark, expected):
    read = read_numbers(pd.Series([text, None], dtype=object), INDICATORS[name], None, mark)
    np.testing.assert_equal(read, [expected, np.nan])


@pytest.mark.parametrize(
    ("header", "field", "unit"),
    [
        ("铝水平（cm）", "metal_level", "cm"),
        ("铝水平cm", "metal_level", "cm"),
        ("Bath Level [mm]", "bath_level", "mm"),
        ("metal_level_cm", "metal_level", "cm"),
        ("电解\n温度/℃", "temperature", "°C"),
        ("DJWD", "temperature", "°C"),
        ("效应次数(次)", "effect_count", ""),
        ("Weight ratio", "molecular_ratio", "weight"),
    ],
)
def test_usual_headers_are_known_with_their_units(header, field, unit):
    known = recognise(header)
    assert (known.field, unit_named(known.unit or "", INDICATORS[field])) == (field, unit)


@pytest.mark.parametrize("header", ["加料次数", "temperature_target", "设定温度", "noisev", "caoling", ""])
def test_a_near_name_is_another_thing(header):
    assert recognise(header) is None
