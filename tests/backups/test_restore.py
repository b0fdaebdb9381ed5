import shutil
from datetime import timedelta
from itertools import count

import pytest
from sqlalchemy import JSON, Boolean, Double, Integer, LargeBinary, Text, inspect, select, text

from cellwatch.errors import CellwatchError
from cellwatch.jobs.backup import back_up
from cellwatch.jobs.service import Service
from cellwatch.language.messages import Message
from cellwatch.store import audit, facts, runs, schema, snapshot
from cellwatch.store.restoring import restore
from cellwatch.store.tables import Moment, Translatable
from tests.backups.support import ZONE, posix_only, run_cramped, spoil
from tests.support import at, daily_readings, load

AWKWARD = '0101 槽\t"\\N\r\n%s'
VALUES = {
    Moment: lambda n: at("2040-01-01") + timedelta(seconds=n),
    Boolean: lambda n: n == 7,
    Integer: lambda n: n,
    Double: lambda n: n / 3,
    Text: lambda n: f"{n}{AWKWARD}",
    JSON: lambda n: {AWKWARD: [n / 3, None]},
    Translatable: lambda n: Message("%(count)s %(text)s", count=n, text=AWKWARD),
    LargeBinary: lambda n: bytes(range(256)),
}


def row_for(table, number, gaps=False):
    def value(column):
        return next(make(number) for kind, make in VALUES.items() if isinstance(column.type, kind))

    return {column.name: value(column) for column in table.c if not (gaps and column.nullable)}


def fill_every_table(store):
    with store.write() as db:
        for table in schema.whole_metadata().sorted_tables:
            db.execute(table.insert(), row_for(table, 7))
            db.execute(table.insert(), row_for(table, 8, gaps=True))


def contents(store):
    with store.read() as db:
        found = {name: db.execute(select(table)).all() for name, table in schema.whole_metadata().tables.items()}
    found["audit"] = [row for row in found["audit"] if row.action != "store.restore"]
    return {name: sorted(map(repr, rows)) for name, rows in found.items()}


@pytest.mark.parametrize("target_kind", ["sqlite", "postgresql"])
def test_every_row_of_every_table_comes_back_in_either_store_and_numbering_goes_on(
    service, no_store, target_kind, file
):
    fill_every_table(service.store)
    back_up(service.store, file)
    config, target = no_store(target_kind)
    restore(target, file, ZONE, replace=False)
    assert contents(target) == contents(service.store)
    Service.open(config).store.close()
    with target.write() as db:
        for table in schema.whole_metadata().sorted_tables:
            if (key := table.autoincrement_column) is not None:
                row = row_for(table, 99, gaps=True) | {fk.parent.name: 7 for fk in table.foreign_keys}
                del row[key.name]
                assert db.scalar(table.insert().returning(key), row) > 8, table.name


def test_a_store_with_data_is_overwritten_only_when_asked(service, file):
    back_up(service.store, file)
    empty = contents(service.store)
    load(service, daily_readings())
    with pytest.raises(CellwatchError, match="--replace"):
        restore(service.store, file, ZONE, replace=False)
    assert contents(service.store)["cells"]
    restore(service.store, file, ZONE, replace=True)
    assert contents(service.store) == empty


def test_a_store_fresh_from_init_needs_no_replace_and_no_job_seems_to_run_in_it(service, new_service, file):
    origin = new_service()
    with origin.store.write() as db:
        runs.finish(db, runs.claim(db, "sync", "schedule", "host"), "succeeded", "")
        runs.claim(db, "backup", "schedule", "host")
    back_up(origin.store, file)
    restore(service.store, file, ZONE, replace=False)
    with service.store.read() as db:
        assert [(run.job, run.outcome) for run in runs.history(db)] == [("sync", "succeeded")]
        assert audit.newest(db, 1)[0].action == "store.restore"


def newer(file):
    snapshot.unseal(file)
    with snapshot.opened(file) as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))


def of_another_zone(file):
    snapshot.unseal(file)
    with snapshot.opened(file) as db:
        facts.put(db, "timezone", "Europe/Oslo")


def test_a_backup_that_cannot_be_trusted_is_refused_and_the_store_is_untouched(service, file, tmp_path):
    load(service, daily_readings(["A-cell"]))
    back_up(service.store, file)
    before, bad = contents(service.store), tmp_path / "bad.db"
    for damage, why in [
        (lambda bad: spoil(bad, bad.read_bytes().index(b"A-cell")), "checksum is wrong"),
        (lambda bad: bad.write_bytes(file.read_bytes()[:-4096]), "is damaged"),
        (lambda bad: bad.write_bytes(b"cell,time\n" * 100), "not a backup"),
        (lambda bad: bad.write_bytes(b""), "not a cellwatch backup"),
        (newer, "from a newer cellwatch"),
        (of_another_zone, "time zone is Europe/Oslo"),
    ]:
        damage(shutil.copyfile(file, bad))
        with pytest.raises(CellwatchError, match=why):
            restore(service.store, bad, ZONE, replace=True)
        assert contents(service.store) == before
    assert list(tmp_path.glob("cellwatch-restore-*")) == []


def test_a_restore_into_postgresql_is_all_or_nothing_and_spares_other_tables(new_service, file, monkeypatch):
    service = new_service("postgresql")
    back_up(service.store, file)
    load(service, daily_readings())
    with service.store.write() as db:
        db.execute(text("CREATE TABLE of_the_dba (note text)"))
    before, tables, copy_rows = contents(service.store), count(), snapshot.copy_rows
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(snapshot, "copy_rows", lambda *given: copy_rows(*given) if next(tables) < 5 else 1 / 0)
        restore(service.store, file, ZONE, replace=True)
    assert contents(service.store) == before
    restore(service.store, file, ZONE, replace=True)
    assert inspect(service.store.engine).has_table("of_the_dba")


@pytest.mark.parametrize("kept_bytes", [0, 50, 20_000])
def test_a_ruined_sqlite_store_can_be_replaced(new_service, file, kept_bytes):
    service = new_service()
    load(service, daily_readings())
    back_up(service.store, file)
    before = contents(service.store)
    service.store.close()
    service.store.file.write_bytes(service.store.file.read_bytes()[:kept_bytes] + b"junk" * 2000)
    with pytest.raises(CellwatchError, match="--replace"):
        restore(service.store, file, ZONE, replace=False)
    restore(service.store, file, ZONE, replace=True)
    assert contents(service.store) == before


def test_an_older_store_is_backed_up_as_it_is_and_restored_through_the_migrations(
    service, no_store, file, release_the_next_format
):
    load(service, daily_readings())
    release_the_next_format()
    back_up(service.store, file)
    saved = file.read_bytes()
    _, target = no_store(service.store.engine.name)
    restore(target, file, ZONE, replace=False)
    assert (schema.revision_of(target), inspect(target.engine).has_table("added_later")) == ("9000", True)
    assert contents(target) == contents(service.store)
    assert file.read_bytes() == saved


@posix_only
def test_backups_and_restored_stores_are_private(service, no_store, file):
    back_up(service.store, file)
    _, target = no_store()
    restore(target, file, ZONE, replace=False)
    assert [path.stat().st_mode & 0o077 for path in (file, file.parent, target.file)] == [0, 0, 0]


def test_a_store_in_use_is_not_taken_for_a_backup(new_service, no_store):
    busy = new_service().store
    with busy.write() as db, pytest.raises(CellwatchError, match="is a store in use"):
        facts.put(db, "half", "written")
        restore(no_store()[1], busy.file, ZONE, replace=False)


@posix_only
def test_a_restore_into_sqlite_that_fails_half_way_changes_nothing(new_service, file, tmp_path):
    service = new_service()
    back_up(service.store, file)
    load(service, daily_readings())
    before = contents(service.store)
    room = file.stat().st_size  # enough for the staged copy, but not for the journal
    error = run_cramped(service, tmp_path, room, "restore", file, "--replace")
    assert error.startswith("Error: Nothing was restored")
    assert contents(service.store) == before
