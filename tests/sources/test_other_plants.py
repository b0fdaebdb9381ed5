"""Tables that are laid out otherwise than one row per cell and day, from `init` to the export."""

from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.historians import Plant
from tests.sources.test_commands import blocks, cellwatch, configure, init, write


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def readings():
    """The cell, the time to the minute, and the values that there are."""
    rows = [line.split(",") for line in cellwatch("export", "readings").stdout.splitlines()[1:]]
    return [(cell, time[:16], *map(float, filter(None, values))) for cell, time, *values in rows]


def set_up(plant):
    init("--historian", plant.url)
    remarks = cellwatch("check").stderr
    cellwatch("sync")
    return remarks


def test_the_time_of_day_may_have_a_column_of_its_own(any_plant):
    rows = [(1, "2024-03-25", "00:00:00", 950), (1, "2024-03-25", "16:30:00", 951)]
    set_up(any_plant.table("daily", "pot INTEGER, date DATE, time TIME, temperature REAL", rows))
    assert readings() == [("1", "2024-03-25T00:00", 950), ("1", "2024-03-25T16:30", 951)]


def test_init_joins_tables_with_different_times_of_day_and_check_notes_if_they_are_apart(plant):
    plant.table("control", "pot, time, temperature, swing", [(1, f"2024-03-2{day} 06:00", 950, 4) for day in (5, 6)])
    assert "different times" not in set_up(plant.table("lab", "pot, time, ratio", [(1, "2024-03-25 10:15", 2.5)]))
    assert readings() == [("1", "2024-03-25T00:00", 4, 2.5, 950), ("1", "2024-03-26T00:00", 4, 950)]
    write("cellwatch.toml", Path("cellwatch.toml").read_text(encoding="utf-8").replace("\ngather", "\n# gather"))
    assert "different times of day" in cellwatch("check").stderr


def test_tables_with_the_same_time_of_day_keep_it(plant):
    plant.table("control", "pot, time, temperature", [(1, "2024-03-25 06:00", 950)])
    set_up(plant.table("lab", "pot, time, ratio", [(1, "2024-03-25 06:00", 2.5)]))
    assert readings() == [("1", "2024-03-25T06:00", 2.5, 950)]


def test_rooms_that_each_count_their_pots_from_one_are_never_mixed(plant):
    rows = [(f"Room{room}/Pot01/AeCnt", f"2024-03-25 0{room}:00", room) for room in (1, 2)]
    set_up(plant.table("samples", "TagName, time, Value", rows))
    assert readings() == [("1-01", "2024-03-25T00:00", 1), ("2-01", "2024-03-25T00:00", 2)]
    configure(plant, table="samples", columns=blocks()[0]["columns"], tags={"effect_count": "Room*/Pot{cell}/AeCnt"})
    assert "both give effect_count of cell 01" in cellwatch("sync", fails=True).stderr


@pytest.mark.parametrize(
    ("kind", "column", "placeholder"),
    [
        ("postgresql", "TIMESTAMPTZ", "-infinity"),
        ("postgresql", "DATE", "infinity"),
        ("mariadb", "DATETIME", "0000-00-00"),
    ],
)
def test_a_placeholder_for_a_time_costs_only_its_own_row(new_database, kind, column, placeholder):
    plant = Plant(new_database(kind)).wide([(1, "1", placeholder, 950, 2.5), (2, "2", "2024-03-25", 951, 2.5)], column)
    configure(plant)
    init()
    assert "do not sort" not in cellwatch("check").stderr
    assert "1 new, 0 corrected, 0 unchanged. Set aside 1 (no time" in cellwatch("sync").stderr


def test_a_sync_that_reads_only_recent_rows_says_so(plant, large):
    configure(plant.wide([(day, "1", str(date(2024, 3, 1) + timedelta(day)), 950, 2.5) for day in range(20)]))
    init()
    assert "--full" not in cellwatch("sync").stderr
    assert "Changes before 2024-03-06 wait" in cellwatch("sync").stderr


def test_a_wrong_import_can_be_withdrawn_and_other_sources_stay(plant):
    configure(plant.wide([(1, "1", "2024-03-26", 950, None)]))
    init()
    cellwatch("sync")
    rows = "".join(f"{cell},2024-03-{day},2.5\n" for cell, day in [(1, 25), (1, 26), (2, 26), (1, 27)])
    cellwatch("import", "readings", write("wrong.csv", f"cell,time,ratio\n{rows}"))
    days = ("--from", "2024-03-26", "--to", "2024-03-26")
    assert "Delete 2 readings of 2 cells" in cellwatch("withdraw", *days, fails=True).stderr
    assert "Say which" in cellwatch("withdraw", "--yes", fails=True).stderr
    assert len(readings()) == 4
    cellwatch("withdraw", *days, "--yes")
    assert readings() == [("1", f"2024-03-{day}T00:00", value) for day, value in [(25, 2.5), (26, 950), (27, 2.5)]]


def test_a_row_that_the_historian_moved_can_be_withdrawn_from_its_old_cell(plant):
    configure(plant.wide([(1, "1011", "2024-03-26", 950, None)]))
    init()
    cellwatch("sync")
    plant.run("UPDATE daily SET pot = '1101'")
    cellwatch("sync")
    assert "are: daily, files" in cellwatch("withdraw", "--source", "day", "--cell", "1011", fails=True).stderr
    cellwatch("withdraw", "--source", "daily", "--cell", "1011", "--yes")
    assert readings() == [("1101", "2024-03-26T00:00", 950)]


def test_an_export_that_cannot_be_written_names_its_file():
    init()
    Path(".out.xlsx.partial").mkdir()
    assert "out.xlsx cannot be written" in cellwatch("export", "flags", "--out", "out.xlsx", fails=True).stderr


def test_single_brackets_around_historian_are_explained():
    write("cellwatch.toml", '[plant]\ntimezone = "UTC"\n[historian]\nurl = "sqlite:///plant.db"')
    assert "[[historian]]" in cellwatch("check", fails=True).stderr
