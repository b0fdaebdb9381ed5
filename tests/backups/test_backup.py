import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
import time_machine
from sqlalchemy import func, select

from cellwatch.errors import CellwatchError
from cellwatch.jobs.backup import back_up, before_upgrade, nightly_backup
from cellwatch.jobs.service import Service
from cellwatch.store import audit, facts, snapshot
from cellwatch.store.tables import utc_now
from tests.backups.support import posix_only, run_cramped, spoil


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


@posix_only
def test_a_backup_that_fails_half_way_leaves_the_earlier_one_and_no_litter(service, file, tmp_path):
    back_up(service.store, file)
    earlier = file.read_bytes()
    assert run_cramped(service, tmp_path, 50_000, "backup", file).startswith(f"Error: No backup was written to {file}.")
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], earlier)
