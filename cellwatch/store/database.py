"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event

from cellwatch.errors import CellwatchError

WAIT_SECONDS = 60  # for a lock that another writer holds
WRITER_LOCK = 0x63656C6C  # any number that all cellwatch processes agree on


@dataclass(frozen=True)
class Store:
    """One writer at a time on both databases, so that a check and the write that follows it cannot be raced."""

    engine: Engine
    guard: Callable[[Connection], None] | None = None

    @classmethod
    def at(cls, address: URL) -> Self:
        return cls(_sqlite(address) if address.get_backend_name() == "sqlite" else _postgresql(address))

    @property
    def file(self) -> Path | None:
        return Path(self.engine.url.database or "") if self.engine.name == "sqlite" else None

    def guarded_by(self, guard: Callable[[Connection], None]) -> Self:
        """The same store, on which every write first passes `guard`."""
        return replace(self, guard=guard)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Holds no lock between statements, and sees each commit as it happens."""
        with self.engine.connect() as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Commits all or nothing. Keep it short: labels wait for it."""
        with self.engine.begin() as db:
            db.exec_driver_sql("BEGIN IMMEDIATE" if self.file else f"SELECT pg_advisory_xact_lock({WRITER_LOCK})")
            if self.guard:
                self.guard(db)
            yield db

    def close(self) -> None:
        self.engine.dispose()


def wal_is_safe(version: tuple[int, ...]) -> bool:
    """Earlier SQLite can corrupt a WAL database when two connections write and checkpoint at once."""
    return version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)


def _sqlite(address: URL) -> Engine:
    arguments = {"timeout": WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(address, connect_args=arguments, hide_parameters=True, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        journal = "WAL" if wal_is_safe(sqlite3.sqlite_version_info) else "DELETE"
        # Without cache_spill, a long write shuts readers out only while it commits.
        for pragma in (f"journal_mode={journal}", "synchronous=FULL", "foreign_keys=ON", "cache_spill=OFF"):
            connection.execute(f"PRAGMA {pragma}").fetchall()

    return engine


def _postgresql(address: URL) -> Engine:
    # A host that freezes or vanishes while writing must not keep the writer's lock.
    timeouts = f"-c lock_timeout={WAIT_SECONDS}s -c idle_in_transaction_session_timeout={WAIT_SECONDS * 5}s -c jit=off"
    keepalive = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3, "tcp_user_timeout": 30_000}
    options = f"{timeouts} -c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 {address.query.get('options', '')}"
    arguments = {"connect_timeout": 10, "options": options, "client_encoding": "utf8", **keepalive}
    try:
        return create_engine(address, connect_args=arguments, hide_parameters=True, pool_pre_ping=True, max_overflow=20)
    except ImportError:
        raise CellwatchError('A PostgreSQL store needs its driver: pip install ".[postgresql]"') from None
