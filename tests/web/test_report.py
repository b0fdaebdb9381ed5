from io import BytesIO
from zipfile import ZipFile

import pytest
from python_calamine import CalamineWorkbook

from tests.engineering import ago, busy_plant
from tests.support import daily_readings, load
from tests.web.support import text_of


@pytest.fixture
def store_kind():
    """The report's queries are tested on both stores in tests/jobs."""
    return "sqlite"


def day(days_ago):
    return ago(days_ago).tz_convert("Asia/Shanghai").date()


def sheets(response):
    book = CalamineWorkbook.from_filelike(BytesIO(response.data))
    return {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}


def test_a_viewer_gets_yesterdays_report_by_section(service, viewer):
    busy_plant(service)
    text = text_of(viewer.get("/report"))
    assert f"Morning report Whole plant · {day(1)} 00:00 – {day(0)} 00:00" in text
    assert "1 cell has no reading from this period" in text
    assert "1 New alarm 1 Chronic alarm 0 Continuing alarm 1 Recovered 0 Out of range 1 Open alerts" in text
    assert "1101 F F F F F F L New alarm 1102 F L L L L L L Chronic alarm" in text
    assert "What was done Cell 1101: Unstable (L) Still open =1+1 anode 7 changed Acknowledged · zhao" in text


def test_a_shift_of_one_section_has_only_its_own_cells_and_deeds(service, viewer):
    busy_plant(service)
    first, second = (text_of(viewer.get(f"/report?shift={shift}&place=section:1-1")) for shift in (0, 1))
    assert f"Shift report Section 1-1 · {day(1)} 08:00 – {day(1)} 16:00" in second
    assert ("anode 7" in first, "anode 7" in second, "1201" in first) == (False, True, False)


def test_a_day_without_readings_says_so_and_leads_to_the_newest(service, viewer):
    load(service, daily_readings(end=ago(40)))
    response = viewer.get("/report")
    assert "Most cells have no fresh readings" in text_of(response)
    assert "– Recovered – Out of range" in text_of(response)
    assert f"/report?day={day(40)}" in response.text


def test_the_workbook_has_the_same_figures_and_keeps_notes_as_text(service, viewer):
    busy_plant(service)
    response = viewer.get("/report.xlsx")
    book = sheets(response)
    assert f"report-{day(1)}.xlsx" in response.headers["Content-Disposition"]
    assert book["States"][1][:5] == ["Section 1-1", 2, 0, 0, 2]
    assert [row[1:3] for row in book["Cells"][1:]] == [
        ["1101", "New alarm"],
        ["1102", "Chronic alarm"],
        ["1201", "Recovered"],
    ]
    assert book["Medians"][1][:2] + book["Medians"][1][-1:] == ["Temperature (°C)", "Section 1-1", 922]
    assert book["What was done"][1][-2:] == ["=1+1 anode 7 changed", "Still open"]
    with ZipFile(BytesIO(response.data)) as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())


def test_the_workbook_has_every_sheet_and_column_in_chinese_too(service, viewer):
    empty = sheets(viewer.get("/report.xlsx"))
    busy_plant(service)
    english = sheets(viewer.get("/report.xlsx"))
    chinese = sheets(viewer.get("/report.xlsx?lang=zh", follow_redirects=True))
    assert (list(empty), next(iter(chinese))) == (list(english), "报表")
    assert [len(rows[0]) for rows in chinese.values()] == [len(rows[0]) for rows in english.values()]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("day=31.3.2026", "Write the day as"),
        ("day=9999-12-31", "cannot be meant"),
        (f"day={day(-2)}", "has not begun yet"),
        ("shift=3", "Choose one from the list"),
        ("place=section:9-9", "no section 9-9"),
    ],
)
def test_a_period_or_place_that_does_not_exist_is_named(viewer, query, message):
    for path in ("/report", "/report.xlsx"):
        response = viewer.get(f"{path}?{query}")
        assert (response.status_code, message in text_of(response)) == (400, True)
