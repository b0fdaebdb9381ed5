import socket
import sqlite3
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
import time_machine

from cellwatch.errors import CellwatchError
from cellwatch.jobs import source_sync
from cellwatch.jobs import sync as sync_job
from cellwatch.jobs.sync import sync
from cellwatch.sources import connection
from cellwatch.sources.historian import Reader
from cellwatch.store import health, life, ranges, states, status
from tests.historians import COLUMNS, Plant, aside, exported, import_file, reading, stored

pytestmark = pytest.mark.usefixtures("no_refresh")
BOTH = ("temperature", "molecular_ratio")
DAYS = [datetime(2024, 1, 1, 8) + timedelta(days=count) for count in range(60)]


def history(form=str):
    return [(number, "101", form(day), 950, 2.5) for number, day in enumerate(DAYS)]


def healths(service):
    with service.store.read() as db:
        return {each.name: each for each in health.of_all(db)}


def test_a_wide_table_is_stored_without_what_is_no_measurement(any_plant, service):
    rows = [(3, "0101", "2024-03-01 08:00:00", 0, 2.5), (1, "0101", "2024-03-01 08:00:00", 951, 2.4)]
    rows += [(2, "101", "2024-03-01 08:00:00", 952, 25), (4, None, "2024-03-01 08:00:00", 953, 2.4)]
    service = reading(service, any_plant.wide([*rows, (5, "102", None, 954, 2.4)]).block())
    assert "2 new" in sync(service)
    assert stored(service, *BOTH) == [("0101", "2024-03-01T08:00", None, 2.5), ("101", "2024-03-01T08:00", 952, None)]
    rows_aside = {("", reason): 1 for reason in ("repeated", "no_cell", "no_time")}
    assert aside(service) == {("temperature", "zero"): 1, ("molecular_ratio", "impossible"): 1, **rows_aside}


def test_a_second_sync_writes_nothing_and_a_correction_is_scored_again(plant, service):
    service = reading(
        service, plant.wide([(1, "101", "2024-03-01", 0, 2.5), (2, "102", "2024-03-01", 950, 2.5)]).block()
    )
    sync(service)
    with service.store.write() as db:
        states.mark_scored(db, states.unscored_spans(db))
    assert "0 new, 0 corrected, 2 unchanged" in sync(service)
    assert aside(service) == {("temperature", "zero"): 1}
    plant.run("UPDATE daily SET temp = 990 WHERE id = 1")
    assert "1 corrected" in sync(service)
    assert aside(service) == {}
    assert 990 in exported(service, "flags")["value"].tolist()
    with service.store.read() as db:
        assert states.unscored_spans(db)["cell"].tolist() == ["101"]


@pytest.mark.parametrize("step", [1, -1])
def test_without_a_key_the_fuller_row_wins_in_any_order(plant, empty, step):
    rows = [("101", "2024-03-01", 960, None), ("101", "2024-03-01", 950, 2.5), ("101", "2024-03-01", 940, 2.6)]
    service = reading(empty, plant.table("daily", "pot, day, temp, ratio", rows[::step]).block())
    sync(service)
    assert stored(service, *BOTH) == [("101", "2024-03-01T00:00", 940, 2.6)]


def test_a_repeat_is_found_across_chunks_and_by_a_key_of_any_name(any_plant, empty, monkeypatch):
    monkeypatch.setattr(connection, "CHUNK_ROWS", 2)
    rows = [(key, pot, "2024-03-01", temp, 2.5) for key, pot, temp in [(9, "1", 959), (2, "2", 950), (10, "1", 941)]]
    any_plant.table("daily", "serial_no INTEGER PRIMARY KEY, pot TEXT, day TEXT, temp REAL, ratio TEXT", rows)
    sync(service := reading(empty, any_plant.block()))
    assert [row[2] for row in stored(service, "temperature")] == [941, 950]


FORMS = {
    "native": (None, str),
    "text": ("VARCHAR(30)", datetime.isoformat),
    "slashes": ("VARCHAR(30)", lambda time: f"{time:%Y/%m/%d %H:%M}"),
    "digits": ("BIGINT", lambda time: int(f"{time:%Y%m%d%H%M%S}")),
    "epoch ms": ("BIGINT", lambda time: int(time.replace(tzinfo=UTC).timestamp() - 8 * 3600) * 1000),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_large_table_is_read_by_windows_and_then_only_its_end(any_plant, empty, large, form):
    kind, written = FORMS[form]
    service = reading(empty, any_plant.wide(history(written), kind).block())
    assert "60 new" in sync(service)
    assert [row[1] for row in stored(service)] == [f"{day:%Y-%m-%dT%H:%M}" for day in DAYS]
    any_plant.run("UPDATE daily SET temp = 955 WHERE id IN (3, 50)")
    assert "0 new, 1 corrected, 14 unchanged" in sync(service)


def test_the_daily_full_pass_catches_an_old_correction(plant, empty, large):
    sync(service := reading(empty, plant.wide(history()).block()))
    plant.run("UPDATE daily SET temp = 955 WHERE id = 3")
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=25)):
        assert "1 corrected, 59 unchanged" in sync(service)


def test_times_that_do_not_sort_are_all_read(plant, empty, large):
    sync(service := reading(empty, plant.wide(history(lambda day: f"{day.day}/{day.month}/{day.year}")).block()))
    plant.insert("daily", [(99, "102", "1/1/2024", 950, 2.5)])
    assert "1 new, 0 corrected, 60 unchanged" in sync(service)


def test_a_second_form_of_time_in_the_column_loses_no_row(plant, empty, large, monkeypatch):
    monkeypatch.setattr("cellwatch.sources.historian.SAMPLE_ROWS", 10)
    plant.wide([*history(), (98, "102", "2024/1/5", 950, 2.5), (99, "103", 20240105, 950, 2.5)])
    sync(service := reading(empty, plant.block()))
    assert len(stored(service)) == 62


def test_a_row_from_the_future_waits_and_hides_nothing(plant, empty, large):
    ahead = datetime.now() + timedelta(days=5)
    plant.wide([*history(), (98, "101", "2099-01-01", 950, 2.5), (99, "101", f"{ahead:%F}", 950, 2.5)])
    sync(service := reading(empty, plant.block()))
    plant.insert("daily", [(100, "102", "2024-02-25", 950, 2.5)])
    assert "1 new" in sync(service)
    assert aside(service) == {("", "early"): 2}
    with time_machine.travel(ahead):
        assert "1 new" in sync(service)
    assert aside(service) == {("", "early"): 1}


def test_a_pass_that_runs_out_of_time_goes_on_at_the_next_sync(plant, empty, large, monkeypatch):
    service = reading(empty, plant.wide(history()).block())
    with monkeypatch.context() as hurried:
        hurried.setattr(sync_job, "FULL_PASS_BUDGET", timedelta())
        assert "Older rows follow" in sync(service)
    assert not sync_job.loads_are_complete(service)
    assert stored(service)[-1][1] == "2024-02-29T08:00" and len(stored(service)) < 60
    sync(service)
    assert len(stored(service)) == 60 and sync_job.loads_are_complete(service)


def test_the_number_of_scans_does_not_grow_with_the_table(plant, empty, large, monkeypatch):
    monkeypatch.setattr(source_sync, "WINDOW_ROWS", 1)
    monkeypatch.setattr(source_sync, "MOST_WINDOWS", 4)
    read, windows = Reader.read, []
    monkeypatch.setattr(Reader, "read", lambda *arguments: windows.append(arguments[1]) or read(*arguments))
    assert "60 new" in sync(reading(empty, plant.wide(history()).block()))
    assert len(windows) == 4


def test_purged_rows_stay_stored(plant, empty):
    sync(service := reading(empty, plant.wide(history()).block()))
    plant.run("DELETE FROM daily")
    sync(service, full=True)
    assert len(stored(service)) == 60


def test_correcting_a_blocks_zone_moves_its_readings_and_doubles_none(plant, service):
    plant.wide(history()[:3])
    sync(reading(service, plant.block()))
    sync(service := reading(service, plant.block(timezone="UTC")))
    assert [row[1] for row in stored(service)] == [f"2024-01-0{day}T16:00" for day in (1, 2, 3)]


def test_a_date_belongs_to_the_start_of_its_production_day(any_plant, empty):
    any_plant.wide([(1, "101", date(2024, 3, 1).isoformat(), 950, 2.5)], "DATE")
    sync(service := reading(empty, any_plant.block(), shifts=["07:30", "19:30"]))
    assert stored(service) == [("101", "2024-03-01T07:30")]


def test_both_half_past_twos_of_an_autumn_night_are_kept_if_the_column_has_a_zone(new_database, new_service):
    plant = Plant(new_database("postgresql"))
    plant.wide([(hour, "101", f"2024-10-27 0{hour}:30+00", 950, 2.5) for hour in (0, 1)], "TIMESTAMPTZ")
    block = plant.block(url=f"{plant.url}?options=-ctimezone%3DEurope/Oslo")
    sync(service := reading(new_service(plant={"timezone": "Europe/Oslo"}), block))
    assert exported(service)["time"].tolist() == ["2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"]


def test_a_query_may_hold_colons_and_percent_signs_and_units_convert(any_plant, empty):
    any_plant.wide([(1, "101", "2024-03-01 08:00:00", 23.3, 1.25), (2, "x", "2024-03-01 08:00:00", 1, 1)])
    query = "SELECT pot AS Pot, day, temp, ratio FROM daily WHERE pot LIKE '1%' AND pot <> ':a' -- ours\n;"
    columns = {"cell": "POT", "time": "day", "metal_level": "temp", "molecular_ratio": "ratio"}
    units = {"metal_level": "cm", "molecular_ratio": "weight"}
    sync(service := reading(empty, any_plant.block(query=query, columns=columns, units=units)))
    assert stored(service, "metal_level", "molecular_ratio") == [("101", "2024-03-01T08:00", 233, 2.5)]


def test_a_view_can_be_named_with_its_schema(any_plant, empty):
    schema = {"sqlite": "main", "postgresql": "public"}.get(any_plant.engine.name, any_plant.engine.url.database)
    any_plant.wide([(2, "101", "2024-03-01", 940, 2.5), (1, "101", "2024-03-01", 950, 2.5)])
    any_plant.run("CREATE VIEW seen AS SELECT * FROM daily")
    sync(service := reading(empty, any_plant.block(table=f"{schema}.seen")))
    assert stored(service, "temperature") == [("101", "2024-03-01T00:00", 940)]


def test_the_shipped_query_counts_a_day_without_effects_as_zero(any_plant, empty):
    any_plant.table("pot_daily", "pot_no INTEGER, report_date DATE", [(1, "2024-03-01"), (2, "2024-03-01")])
    any_plant.table("anode_effects", "pot_no INTEGER, report_date DATE, peak_voltage REAL", [(1, "2024-03-01", 30)])
    query = (Path(__file__).parents[2] / "db/historians/effects-by-day.sql").read_text(encoding="utf-8")
    columns = {"cell": "pot_no", "time": "report_date", "effect_count": "effects", "effect_peak_voltage": "peak"}
    sync(service := reading(empty, any_plant.block(query=query, columns=columns)))
    assert [row[2:] for row in stored(service, "effect_count", "effect_peak_voltage")] == [(1, 30), (0, 0)]


def test_sources_merge_with_the_earlier_block_first_and_files_last(plant, service):
    plant.wide([(1, "101", "2024-03-01", 950, None)]).table(
        "lab", "pot, day, temp, ratio", [("101", 20240301, 940, 2.4)]
    )
    service = reading(service, plant.block(), plant.block(table="lab"))
    sync(service)
    done = import_file(service, "cell,time,temperature,bath_level\n101,2024-03-01,930,190")
    assert stored(service, *BOTH, "bath_level") == [("101", "2024-03-01T00:00", 950, 2.4, 190)]
    assert done.hidden == 1


def test_a_stage_column_begins_a_campaign(plant, empty):
    words = ["正常", "停槽", "S2", "正常", "what"]
    plant.table("daily", "pot, day, state", [("101", f"2024-03-0{at + 1}", word) for at, word in enumerate(words)])
    columns = {"cell": "pot", "time": "day", "stage": "state"}
    sync(service := reading(empty, plant.block(columns=columns, stages={"S2": "start-up"})))
    with service.store.read() as db:
        assert [change.stage for change in life.all_stage_changes(db)] == ["stopped", "start-up", "running"]
    assert aside(service) == {("stage", "unknown_stage"): 1}


def test_routine_zeros_are_counted_exactly_though_few_are_listed(plant, empty):
    sync(service := reading(empty, plant.wide([(n, str(n), "2024-03-01", 950, 0) for n in range(40)]).block()))
    assert aside(service) == {("molecular_ratio", "zero"): 40}


def test_a_failing_source_fails_the_run_after_the_others_are_read(plant, empty, tmp_path):
    missing = tmp_path / "missing.db"
    plant.wide(history()[:2])
    wrong = plant.block(name="typo", columns=COLUMNS | {"temperature": "tmep"})
    service = reading(empty, plant.block(name="gone", url=f"sqlite:///{missing}"), wrong, plant.block())
    with pytest.raises(CellwatchError, match=r"gone failed: There is no SQLite.*The nearest is temp\. daily: 2 new"):
        sync(service)
    assert not missing.exists()
    assert [bool(each.error) for each in healths(service).values()] == [False, True, True]
    assert healths(service)["daily"].newest == datetime(2024, 1, 2, tzinfo=UTC)
    sync(service := reading(empty, plant.block(name="typo")))
    assert [(each.name, each.error, each.failing_since) for each in healths(service).values()] == [("typo", "", None)]


def test_a_drivers_words_end_before_the_next_sources_begin(plant, empty):
    plant.wide(history()[:2])
    with pytest.raises(CellwatchError, match=r"no such table: absent\. daily: 2 new"):
        sync(reading(empty, plant.block(table="absent"), plant.block()))


def test_a_table_without_one_readable_time_is_a_failure(plant, empty):
    with pytest.raises(CellwatchError, match="No row has a usable cell and time"):
        sync(reading(empty, plant.wide([(1, "101", "Monday", 950, 2.5)]).block()))


def test_a_server_that_never_answers_is_given_up_and_its_password_is_not_shown(plant, empty):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"mysql://reader:s3cret@127.0.0.1:{silent.getsockname()[1]}/plant"
        service = reading(empty, plant.block(name="mute", url=url, timeout_seconds=0.2), plant.wide(history()).block())
        with pytest.raises(CellwatchError, match=r"mute failed: No answer in 0\.2 seconds.*60 new") as failure:
            sync(service)
    assert "s3cret" not in str(failure.value)
    assert "s3cret" not in connection.explain(OSError("cannot use s3cret"), service.config.historian[0])


def test_the_historian_cannot_be_written_to(any_plant, empty):
    block = reading(empty, any_plant.wide(history()[:1]).block()).config.historian[0]
    with connection.connected(block, 10) as session, pytest.raises(Exception, match=r"(?i)read.?only"):
        session.ask(lambda db: db.exec_driver_sql("DELETE FROM daily"))


def test_a_sqlite_historian_may_have_any_file_name(empty, tmp_path):
    (folder := tmp_path / "槽 #1").mkdir()
    with sqlite3.connect(folder / "h.db") as db:
        db.executescript("CREATE TABLE daily (pot, day, temp, ratio); INSERT INTO daily VALUES (1, 20240301, 950, 2.5)")
    db.close()
    assert "1 new" in sync(reading(empty, {"url": f"sqlite:///{folder}/h.db", "table": "daily", "columns": COLUMNS}))


def test_ranges_are_fitted_and_statuses_are_there_when_sync_returns(plant, empty, monkeypatch):
    monkeypatch.undo()
    rows = [(cell * 100 + at, cell, str(day), 945 + at % 9, 2.4) for cell in range(4) for at, day in enumerate(DAYS)]
    sync(service := reading(empty, plant.wide(rows).block()))
    with service.store.read() as db:
        assert len(status.of_all(db)) == 4
        assert [entry.indicator for entry in ranges.all_entries(db) if entry.origin == "fitted"] == ["temperature"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"query": "SELECT 1", "table": "daily"}, "either table or query"),
        ({"columns": {"cell": "pot", "temperature": "temp"}}, "which one is the time"),
        ({"columns": COLUMNS | {"temprature": "temp"}}, "nearest known one is 'temperature'"),
        ({"units": {"metal_level": "inch"}}, "'mm', 'cm'"),
        ({"name": "files"}, "is taken"),
        ({"columns": {"tag": "a", "time": "b", "value": "c"}, "tags": {"swing": "Swing"}}, "{cell}"),
        ({"columns": dict.fromkeys(["tag", "time", "value", "quality"], "a"), "tags": {"swing": "{cell}"}}, "192"),
    ],
)
def test_a_block_that_cannot_work_is_refused(plant, empty, settings, message):
    with pytest.raises(CellwatchError, match=message):
        reading(empty, plant.block(**settings))
