"""A connection to a historian that cannot write, and cannot keep us waiting for ever."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Engine, NullPool, Select, create_engine
from sqlalchemy.exc import NoSuchModuleError

from cellwatch.config.base import Database
from cellwatch.errors import CellwatchError, describe

CHUNK_ROWS = 50_000
CONNECT_SECONDS = 15
SECRET_OPTIONS = ("password", "passwd", "pwd", "odbc_connect")
EXTRAS = {"postgresql": "postgresql", "mysql": "mysql", "mariadb": "mysql", "mssql": "sqlserver", "oracle": "oracle"}

T = TypeVar("T")


class NoAnswer(CellwatchError):
    pass


class Session:
    def __init__(self, db: Connection, patience: float) -> None:
        self._db, self._patience = db, patience
        self.is_hung = False

    def ask(self, question: Callable[[Connection], T]) -> T:
        try:
            return _within(self._patience, lambda: question(self._db))
        except NoAnswer:
            self.is_hung = True
            raise

    def chunks(self, query: Select[Any]) -> Iterator[pd.DataFrame]:
        """The driver's own values, from one statement whose rows are streamed."""
        names = list(query.selected_columns.keys())
        rows = self.ask(lambda db: _stream(db, query))
        while len(flat := self.ask(lambda _: np.fromiter(chain.from_iterable(islice(rows, CHUNK_ROWS)), object))):
            yield pd.DataFrame(flat.reshape(-1, len(names)), columns=names, dtype=object, copy=False)


@contextmanager
def connected(database: Database, patience: float) -> Iterator[Session]:
    engine = _engine(database, patience)
    db = _within(patience, engine.connect)
    session = Session(db, patience)
    try:
        session.ask(lambda db: [db.exec_driver_sql(statement) for statement in _precautions(db, patience)])
        yield session
    finally:
        if not session.is_hung:  # or closing would hang as well; the job's process ends soon, and its socket with it
            db.invalidate()


def explain(error: BaseException, database: Database) -> str:
    """Some drivers quote their connection string."""
    message, address = describe(error), database.address
    options = [value for key, value in address.query.items() if key.lower() in SECRET_OPTIONS]
    for secret in filter(None, (address.password, *options)):
        if str(secret) in message:  # replacing gives plain text, which cannot be translated
            message = message.replace(str(secret), "***")
    return message


def _stream(db: Connection, query: Select[Any]) -> Iterator[Any]:
    if db.dialect.name == "sqlite":  # its own cursor streams, and spares SQLAlchemy's work per row
        return cast(Iterator[Any], db.execute(query).cursor)
    return iter(db.execute(query, execution_options={"yield_per": CHUNK_ROWS}))


def _within(seconds: float, work: Callable[[], T]) -> T:
    """Not every driver has a timeout, and none covers every way to hang. So the waiting is done here."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise NoAnswer("No answer in %(seconds)g seconds. If it is only slow, raise timeout_seconds.", seconds=seconds)
    return outcome.result()


def _engine(database: Database, patience: float) -> Engine:
    address, backend = database.address, database.address.get_backend_name()
    arguments: dict[str, Any] = {}
    if backend == "sqlite":
        arguments = {"check_same_thread": False, "timeout": patience}
        file = address.database or ""
        if "uri" not in address.query and not Path(file).is_file():
            raise CellwatchError("There is no SQLite file %(path)s.", path=file)
        address = address.set(database=file if "uri" in address.query else Path(file).absolute().as_uri())
        address = address.update_query_dict({"uri": "true", "mode": "ro"})
    elif backend in ("postgresql", "mysql", "mariadb") and "connect_timeout" not in address.query:
        arguments = {"connect_timeout": CONNECT_SECONDS} if address.drivername.endswith(("psycopg", "pymysql")) else {}
    try:
        return create_engine(address, connect_args=arguments, poolclass=NullPool, hide_parameters=True)
    except (ImportError, NoSuchModuleError) as error:
        advice = f'pip install ".[{EXTRAS[backend]}]"' if backend in EXTRAS else "install its SQLAlchemy dialect"
        raise CellwatchError("The driver is missing (%(error)s): %(advice)s", error=error, advice=advice) from None


def _precautions(db: Connection, patience: float) -> list[str]:
    """The server refuses writes, and does not go on with a query that we have given up."""
    if db.dialect.name == "postgresql":
        return ["SET TRANSACTION READ ONLY", f"SET LOCAL statement_timeout = {int(patience * 1000) + 1000}"]
    if db.dialect.name in ("mysql", "mariadb"):
        return ["SET SESSION TRANSACTION READ ONLY", f"SET SESSION lock_wait_timeout = {int(patience) + 2}"]
    return ["SET TRANSACTION READ ONLY"] if db.dialect.name == "oracle" else []
