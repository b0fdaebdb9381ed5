"""A backup of either kind of store is one SQLite file, with a checksum of its pages in its header."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import count
from pathlib import Path

from sqlalchemy import JSON, Connection, LargeBinary, MetaData, NullPool, Table, Text, create_engine, sql

from cellwatch.errors import CellwatchError
from cellwatch.store import schema
from cellwatch.store.database import Store, wal_is_safe
from cellwatch.store.frames import insert_rows

SEAL = b"cwbk"
SEAL_AT, CHECKSUM_AT, HEADER_BYTES = 68, 60, 100  # SQLite leaves these two fields of its header to applications
PAGES_PER_STEP = 2048
MOST_PASSES = 3


class Overtaken(Exception):
    """Writers keep sending a stepwise copy back to its start."""


def write(store: Store, file: Path) -> None:
    """Fills an empty file with the store as it was at one instant, and verifies it."""
    if store.file:
        _copy_pages(store, file)
    else:
        _copy_tables(store, file)
    if fault := first_fault(file):
        raise CellwatchError("The store is damaged, so no backup was made: %(fault)s", fault=fault)
    _set_seal(file, SEAL, _checksum(file))


def size_of(store: Store) -> int:
    """About the bytes of its backup."""
    if store.file:
        return store.file.stat().st_size
    with store.read() as db:
        sizes = sql.text("SELECT sum(pg_table_size(to_regclass(name))) FROM unnest(CAST(:names AS text[])) AS name")
        return int(db.scalar(sizes, {"names": list(schema.whole_metadata().tables)}))


def is_backup(file: Path) -> bool:
    return _field(file, SEAL_AT) == SEAL


def unseal(file: Path) -> bool:
    """False if the file has changed since it was sealed. A plain store has no seal to check."""
    if not is_backup(file):
        return True
    is_whole = _field(file, CHECKSUM_AT) == _checksum(file)
    _set_seal(file, bytes(4), bytes(4))
    return is_whole


def first_fault(file: Path) -> str | None:
    try:
        with closing(sqlite3.connect(file)) as db:
            (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if verdict == "ok" else " ".join(verdict.split())


@contextmanager
def opened(file: Path) -> Iterator[Connection]:
    """For a scratch file, which nobody else reads and a crash may ruin."""
    with create_engine("sqlite://", creator=lambda: _scratch(file), poolclass=NullPool).begin() as db:
        yield db


def tables_of(db: Connection) -> list[Table]:
    """Read from the file itself, so that none is missed, whatever its format. Each follows those that it refers to."""
    found = MetaData()
    found.reflect(db)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def copy_rows(table: Table, source: Connection, target: Connection) -> None:
    """Untyped columns pass values on as the driver gives them, which is several times as fast."""
    columns = [sql.column(c.name).cast(Text) if isinstance(c.type, JSON) else sql.column(c.name) for c in table.c]
    query = sql.select(*columns).select_from(sql.table(table.name))
    query = query.order_by(*(sql.column(key.name) for key in table.primary_key))
    batch = 10 if any(isinstance(column.type, LargeBinary) for column in table.c) else 10_000
    for rows in source.execute(query.execution_options(yield_per=batch)).partitions():
        insert_rows(target, table, table.c.keys(), list(map(tuple, rows)))


def _copy_tables(store: Store, file: Path) -> None:
    with store.read() as db, opened(file) as copy:
        db.execution_options(isolation_level="REPEATABLE READ")
        schema.migrate(copy, db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())
        for table in tables_of(copy):
            copy_rows(table, db, copy)


def _copy_pages(store: Store, file: Path) -> None:
    """Without WAL a reader shuts writers out. So copy in short steps, and in one go only if writes never pause."""
    steps = count()

    def give_up_if_overtaken(status: int, remaining: int, total: int) -> None:
        if remaining and next(steps) * PAGES_PER_STEP > MOST_PASSES * total:
            raise Overtaken

    with store.read() as db, closing(_scratch(file)) as copy:
        live: sqlite3.Connection = db.connection.driver_connection  # type: ignore[assignment]
        try:
            live.backup(copy, pages=PAGES_PER_STEP, progress=give_up_if_overtaken)
        except Overtaken:
            # A writer that waits to begin lets the pages go on reading; one that waits to commit does not.
            with nullcontext() if wal_is_safe(sqlite3.sqlite_version_info) else store.write():
                live.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # a copy of a WAL store could not be read on a read-only disk


def _scratch(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(file)
    connection.executescript("PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF")
    return connection


def _checksum(file: Path) -> bytes:
    checksum = 0
    with file.open("rb") as content:
        content.seek(HEADER_BYTES)
        while block := content.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum.to_bytes(4)


def _field(file: Path, at: int) -> bytes:
    with file.open("rb") as content:
        return content.read(HEADER_BYTES)[at : at + 4]


def _set_seal(file: Path, seal: bytes, checksum: bytes) -> None:
    with file.open("r+b") as content:
        for at, value in ((SEAL_AT, seal), (CHECKSUM_AT, checksum)):
            content.seek(at)
            content.write(value)
        content.flush()
        os.fsync(content.fileno())
