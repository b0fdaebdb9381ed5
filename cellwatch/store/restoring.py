"""Putting a backup in a store's place, all or nothing."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Connection, Table, func, inspect, select, sql
from sqlalchemy.exc import DatabaseError

from cellwatch.errors import CellwatchError
from cellwatch.store import audit, facts, runs, schema, snapshot
from cellwatch.store.database import WAIT_SECONDS, Store
from cellwatch.store.tables import utc_now

BOOKKEEPING = {"alembic_version", "facts", "job_runs"}  # a store that nobody has used has rows in these too


def restore(store: Store, backup: Path, timezone: str, *, replace: bool) -> None:
    """Checks and upgrades a copy of the backup first, so that the store is touched only by what is known to be good."""
    if not replace and _holds_data(store):
        raise CellwatchError("The store already holds data. Add --replace to overwrite it.")
    if any(Path(f"{backup}{ending}").exists() for ending in ("-wal", "-journal")):
        raise CellwatchError("%(file)s is a store in use. Restore a `cellwatch backup` of it.", file=backup)
    if store.file:
        store.file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="cellwatch-restore-", dir=store.file and store.file.parent) as folder:
        staged = Path(shutil.copyfile(backup, Path(folder, "staged.db")))
        _prepare(staged, backup, timezone)
        if store.file:
            store.close()
            _overwrite_file(store.file, staged)
        else:
            _overwrite_tables(store, staged)


def _holds_data(store: Store) -> bool:
    if store.file and not store.file.exists():
        return False
    try:
        with store.read() as db:
            present = set(inspect(db).get_table_names()) - BOOKKEEPING
            at_stake = present if store.file else present & schema.whole_metadata().tables.keys()
            return any(db.scalar(select(1).select_from(sql.table(name)).limit(1)) for name in at_stake)
    except DatabaseError:
        if not store.file:
            raise
        return True  # a damaged file may still hold some


def _prepare(staged: Path, backup: Path, timezone: str) -> None:
    if fault := snapshot.first_fault(staged) if snapshot.unseal(staged) else "its checksum is wrong":
        raise CellwatchError("%(file)s is damaged, or is not a backup: %(fault)s.", file=backup, fault=fault)
    with closing(Store.at(URL.create("sqlite", database=str(staged)))) as copy:
        _refuse_unknown_format(schema.revision_of(copy), backup)
        with copy.write() as db:
            schema.migrate(db)
            if (zone := facts.get(db, "timezone")) != timezone:
                raise CellwatchError("The backup's time zone is %(zone)s. Set plant.timezone to it.", zone=zone)
            db.execute(runs.runs.delete().where(runs.runs.c.outcome == "running"))  # nothing is running them now
            audit.record(db, "command", "store.restore", file=backup.name)


def _refuse_unknown_format(revision: str | None, backup: Path) -> None:
    if revision is None or not revision.isdecimal():
        raise CellwatchError("%(file)s is not a cellwatch backup.", file=backup)
    if revision > schema.REVISION:
        raise CellwatchError("%(file)s is from a newer cellwatch. Upgrade the program to restore it.", file=backup)


def _overwrite_file(file: Path, staged: Path) -> None:
    try:
        _copy_in_one_transaction(staged, file)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            snapshot.first_fault(file)  # SQLite rolls a failed write back when the file is next read
            raise CellwatchError("Nothing was restored, and the store is as it was: %(why)s.", why=error) from error
        _set_aside(file)
        _copy_in_one_transaction(staged, file)


def _copy_in_one_transaction(staged: Path, file: Path) -> None:
    """Not a rename, after which a process that has the store open would write to a deleted file."""

    def refuse_if_locked(status: int, remaining: int, total: int) -> None:
        if status == sqlite3.SQLITE_BUSY:  # Python would try for ever
            raise CellwatchError("The store is in use. Stop cellwatch, then restore.")

    if not file.exists():
        file.touch(mode=0o600)
    with closing(sqlite3.connect(staged)) as source, closing(sqlite3.connect(file, timeout=WAIT_SECONDS)) as target:
        source.backup(target, progress=refuse_if_locked)


def _set_aside(damaged: Path) -> None:
    name = f"{damaged.name}.damaged-{utc_now():%Y%m%dT%H%M%SZ}"
    for ending in ("-journal", "-wal", "-shm", ""):
        if (part := damaged.with_name(damaged.name + ending)).exists():
            part.rename(damaged.with_name(name + ending))


def _overwrite_tables(store: Store, staged: Path) -> None:
    """Tables of the same database that are not cellwatch's stay as they are."""
    revision = schema.revision_of(store)
    if revision and revision > schema.REVISION:
        raise CellwatchError("The store is from a newer cellwatch. Restore into an empty database.")
    with snapshot.opened(staged) as source, store.write() as db:
        if revision:
            schema.whole_metadata().drop_all(db)
            db.exec_driver_sql("DROP TABLE alembic_version")
        schema.migrate(db)
        for table in snapshot.tables_of(source):
            snapshot.copy_rows(table, source, db)
            _continue_numbering(db, table)
            db.exec_driver_sql(f"ANALYZE {table.name}")


def _continue_numbering(db: Connection, table: Table) -> None:
    if (key := table.autoincrement_column) is not None:
        db.execute(select(func.setval(func.pg_get_serial_sequence(table.name, key.name), func.max(key))))
