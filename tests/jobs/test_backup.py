import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from itertools import count

import pytest
import time_machine
from alembic import op
from sqlalchemy import JSON, Boolean, Double, Integer, LargeBinary, Text, func, inspect, select, text

from cellwatch.config import parse_config
from cellwatch.errors import CellwatchError
from cellwatch.jobs.backup import back_up, before_upgrade, nightly_backup
from cellwatch.jobs.service import Service
from cellwatch.language.messages import Message
from cellwatch.store import audit, facts, runs, schema, snapshot
from cellwatch.store.database import Store
from cellwatch.store.restoring import restore
from cellwatch.store.tables import Moment, Translatable, utc_now
from tests.support import at, daily_readings, load

ZONE = "Asia/Shanghai"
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

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX file modes and limits")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "out" / "backup.db"


@pytest.fixture
def no_store(new_database, tmp_path):
    """Gives the config and the store of a database in which nothing was ever created."""
    stores = []

    def create(kind="sqlite"):
        config = parse_config({"plant": {"timezone": ZONE}, "store": {"url": new_database(kind)}}, tmp_path)
        stores.append(Store.at(config.store.address))
        return config, stores[-1]

    yield create
    for store in stores:
        store.close()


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


def spoil(file, at_byte):
    content = bytearray(file.read_bytes())
    content[at_byte] ^= 1
    file.write_bytes(content)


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


@pytest.mark.parametrize("writes", [2, 10_000])
def test_a_sqlite_backup_lets_writers_in_and_is_of_one_instant_even_if_they_never_pause(
    new_service, file, monkeypatch, writes
):
    store, written = new_service().store, []

    class Interrupted(sqlite3.Connection):
        def backup(self, target, progress=None, **options):
            def write_between_steps(status, remaining, total):
                if remaining and len(written) < writes:
                    written.append(write_to_both_ends(store))
                progress(status, remaining, total)

            super().backup(target, progress=progress and write_between_steps, **options)

    store.close()
    connect = sqlite3.dbapi2.connect
    monkeypatch.setattr(sqlite3.dbapi2, "connect", lambda *given, **more: connect(*given, **more, factory=Interrupted))
    monkeypatch.setattr(snapshot, "PAGES_PER_STEP", 16)
    back_up(store, file)
    assert 2 <= len(written) < 100
    assert both_ends(file) == (len(written), len(written))


def test_a_postgresql_backup_lets_writers_in_and_is_of_one_instant(new_service, file, monkeypatch):
    store, copy_rows = new_service("postgresql").store, snapshot.copy_rows
    write_to_both_ends(store)
    monkeypatch.setattr(snapshot, "copy_rows", lambda *given: (write_to_both_ends(store), copy_rows(*given)))
    back_up(store, file)
    assert both_ends(file) == (1, 1)


def write_to_both_ends(store):
    with store.write() as db:
        audit.record(db, "li", "range.set")
        facts.put(db, "entries", db.scalar(select(func.count()).select_from(audit.audit)))


def both_ends(file):
    with snapshot.opened(file) as db:
        return db.scalar(select(func.count()).select_from(audit.audit)), facts.get(db, "entries")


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


def add_a_table():
    op.execute("CREATE TABLE added_later (note text)")


@pytest.fixture
def release_the_next_format(tmp_path, monkeypatch):
    def release():
        folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions" / "next.py").write_text(
            "from tests.jobs.test_backup import add_a_table as upgrade\n"
            f"revision, down_revision = '9000', '{schema.REVISION}'\n"
        )
        monkeypatch.setattr(schema, "MIGRATIONS", folder)
        monkeypatch.setattr(schema, "REVISION", "9000")

    return release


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


def test_only_a_store_that_will_be_migrated_is_backed_up_first(new_service, no_store, release_the_next_format):
    config, absent = no_store()
    service = new_service()
    assert (before_upgrade(config), before_upgrade(service.config), absent.file.exists()) == (None, None, False)
    release_the_next_format()
    assert snapshot.is_backup(before_upgrade(service.config))


def test_a_backup_overwrites_an_earlier_backup_but_nothing_else(new_service, file, tmp_path):
    store, other = new_service().store, new_service().store
    back_up(store, file)
    back_up(store, file)
    (notes := tmp_path / "cellwatch.toml").write_text("[plant]")
    for precious in (store.file, other.file, notes):
        content = precious.read_bytes()
        with pytest.raises(CellwatchError, match="is not a backup"):
            back_up(store, precious)
        assert precious.read_bytes() == content


@posix_only
def test_backups_and_restored_stores_are_private(service, no_store, file):
    back_up(service.store, file)
    _, target = no_store()
    restore(target, file, ZONE, replace=False)
    assert [path.stat().st_mode & 0o077 for path in (file, file.parent, target.file)] == [0, 0, 0]


def back_up_on_night(service, night):
    with time_machine.travel(utc_now() + timedelta(days=night)):
        nightly_backup(service)
    return set(service.config.backup.folder.iterdir())


def test_rotation_keeps_the_newest_and_leaves_alone_what_is_not_its_own(new_service):
    service, neighbour = new_service(backup={"keep": 2}), new_service()
    (others,) = back_up_on_night(neighbour, -9)
    (by_hand := others.with_name("cellwatch-2020.db")).write_text("mine")
    (first,) = back_up_on_night(service, 0) - {others, by_hand}
    first.with_name(f"{first.name}.0a1b.partial").touch()
    (second,) = back_up_on_night(service, 1) - {others, by_hand, first}
    left = back_up_on_night(service, 2)
    assert len(left) == 4 and {others, by_hand, second} < left and first not in left


def test_rotation_keeps_the_backup_just_made_although_the_clock_went_back(new_service):
    service = new_service(backup={"keep": 1})
    (from_the_future,) = back_up_on_night(service, 400)
    (kept,) = back_up_on_night(service, 0)
    assert kept != from_the_future


def test_a_store_that_was_emptied_never_rotates_its_predecessors_backups_away(new_service):
    service = new_service(backup={"keep": 1})
    good = back_up_on_night(service, 0)
    service.store.close()
    service.store.file.unlink()
    with closing((emptied := Service.create(service.config)).store):
        assert good < back_up_on_night(emptied, 1)


def test_a_damaged_store_fails_the_night_and_the_last_good_backup_stays(new_service):
    service = new_service(backup={"keep": 1})
    with service.store.write() as db:
        facts.put(db, "spoil-me", 1)
    good = back_up_on_night(service, 0)
    service.store.close()
    spoil(service.store.file, service.store.file.read_bytes().index(b"spoil-me") + 7)
    with pytest.raises(CellwatchError, match="The store is damaged"):
        back_up_on_night(service, 1)
    assert set(service.config.backup.folder.iterdir()) == good


def test_a_backup_that_would_fill_the_disk_is_not_begun(service, file, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(CellwatchError, match="the disk is too full: 1 MB free"):
        back_up(service.store, file)
    assert list(file.parent.iterdir()) == []


def run_cramped(service, folder, most_bytes, *command):
    """The system refuses to let any file grow past `most_bytes`, as on a full disk."""
    (folder / "cellwatch.toml").write_text(f'[plant]\ntimezone = "{ZONE}"\n[store]\nurl = "{service.config.store.url}"')
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({most_bytes}, {most_bytes}))"
    program = [sys.executable, "-B", "-c", f"{limit}; from cellwatch.cli import main; main()"]
    result = subprocess.run([*program, *command], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 1
    return result.stderr


@posix_only
def test_a_backup_that_fails_half_way_leaves_the_earlier_one_and_no_litter(service, file, tmp_path):
    back_up(service.store, file)
    earlier = file.read_bytes()
    assert run_cramped(service, tmp_path, 50_000, "backup", file).startswith(f"Error: No backup was written to {file}.")
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], earlier)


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


def test_a_store_in_use_is_not_taken_for_a_backup(new_service, no_store):
    busy = new_service().store
    with busy.write() as db, pytest.raises(CellwatchError, match="is a store in use"):
        facts.put(db, "half", "written")
        restore(no_store()[1], busy.file, ZONE, replace=False)
