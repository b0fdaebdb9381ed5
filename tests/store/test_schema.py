import threading

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from cellwatch.config import parse_config
from cellwatch.errors import CellwatchError
from cellwatch.jobs.service import Service
from cellwatch.store import facts, schema
from cellwatch.store.database import wal_is_safe
from tests.support import daily_readings, load


def in_zone(service, timezone):
    return service.config.model_copy(update={"plant": service.config.plant.model_copy(update={"timezone": timezone})})


def test_the_migrations_build_the_tables_that_the_code_uses(service):
    assert ScriptDirectory(str(schema.MIGRATIONS)).get_current_head() == schema.REVISION
    with service.store.read() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.whole_metadata()) == []


def test_a_store_that_was_never_created_is_not_created_by_accident(tmp_path):
    with pytest.raises(CellwatchError, match="Run `cellwatch init`"):
        Service.open(parse_config({"plant": {"timezone": "UTC"}}, tmp_path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("connect", [Service.open, Service.create])
def test_a_newer_store_is_refused(service, connect):
    with service.store.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CellwatchError, match="newer cellwatch"):
        connect(service.config)


@pytest.mark.parametrize("connect", [Service.open, Service.create])
def test_a_store_with_readings_refuses_another_zone(service, connect):
    load(service, daily_readings())
    with pytest.raises(CellwatchError, match="double every reading"):
        connect(in_zone(service, "Europe/Oslo"))


def test_an_empty_store_takes_a_corrected_zone(service):
    corrected = Service.open(in_zone(service, "Europe/Oslo"))
    with corrected.store.read() as db:
        assert facts.get(db, "timezone") == "Europe/Oslo"
    corrected.store.close()


def test_a_failed_write_leaves_nothing(service):
    with pytest.raises(ZeroDivisionError), service.store.write() as db:
        facts.put(db, "half", 1)
        facts.put(db, "other half", 1 / 0)
    with service.store.read() as db:
        assert facts.get(db, "half") is None


def test_writers_that_read_first_do_not_lose_each_others_changes(service):
    def count():
        for _ in range(10):
            with service.store.write() as db:
                facts.put(db, "count", facts.get(db, "count", 0) + 1)

    writers = [threading.Thread(target=count) for _ in range(4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    with service.store.read() as db:
        assert facts.get(db, "count") == 40


def test_sqlite_commits_durably_and_enforces_keys(new_service):
    with new_service().store.read() as db:
        assert (db.scalar(text("PRAGMA synchronous")), db.scalar(text("PRAGMA foreign_keys"))) == (2, 1)


def test_wal_is_used_only_where_its_fault_is_fixed():
    assert all(map(wal_is_safe, [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 52, 0)]))
    assert not any(map(wal_is_safe, [(3, 40, 1), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)]))
