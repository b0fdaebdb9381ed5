"""Simulated plants to time, each with a historian and a store of one kind."""

import os
import secrets
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from sqlalchemy import Column, DateTime, Double, Integer, MetaData, Table, Text, create_engine

from cellwatch.config import load_config
from cellwatch.config.base import Database
from cellwatch.demo.simulator import simulate
from cellwatch.jobs.service import Service
from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.store.frames import insert_frame

ZONE = "Asia/Shanghai"
HELD_BACK = 4  # the newest times, which arrive one by one for the routine syncs

historian_table = Table(
    "daily",
    MetaData(),
    Column("id", Integer, primary_key=True),
    Column("cell", Text),
    Column("time", DateTime, index=True),
    *(Column(name, Double) for name in INDICATOR_NAMES),
)


class Size(NamedTuple):
    cells: int
    days: int
    per_day: int
    labels: int


SIZES = {
    "one-year": Size(300, 365, 1, 1000),
    "usual": Size(300, 1095, 1, 1000),
    "ten-years": Size(300, 3650, 1, 1000),
    "large": Size(1000, 1095, 3, 5000),
}


class Cost(NamedTuple):
    seconds: float
    mebibytes: float  # of the largest process


# A process inherits the peak memory of the one that starts it, so a small one goes between.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - start, peak)
"""


def measure(*command: object, folder: Path | None = None) -> Cost:
    metered, password = [sys.executable, "-c", _METER, *map(str, command)], secrets.token_hex()
    done = subprocess.run(metered, cwd=folder, input=password, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def timed(function, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


@dataclass
class Plant:
    folder: Path
    historian_url: str
    spare_url: str  # an empty database of the store's kind
    coming: list[pd.DataFrame]

    @property
    def is_sqlite(self) -> bool:
        return self.historian_url.startswith("sqlite")

    def command(self, *arguments: object) -> Cost:
        return measure(*self.command_line(*arguments), folder=self.folder)

    def command_line(self, *arguments: object) -> list[str]:
        config = self.folder / "cellwatch.toml"
        return [sys.executable, "-m", "cellwatch", "--config", str(config), *map(str, arguments)]

    @contextmanager
    def service(self) -> Iterator[Service]:
        service = Service.open(load_config(self.folder / "cellwatch.toml"))
        yield service
        service.store.close()

    def next_readings_arrive(self) -> None:
        _write_historian(self.historian_url, self.coming.pop(0))


@contextmanager
def simulated_plant(size: Size, postgresql: str | None, seed: int) -> Iterator[Plant]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        historian, store, spare = (
            stack.enter_context(_scratch_database(postgresql)) if postgresql else f"sqlite:///{folder / name}.db"
            for name in ("historian", "store", "spare")
        )
        coming = _simulate_into(historian, folder, size, seed)
        columns = ", ".join(f'{name} = "{name}"' for name in ["cell", "time", *INDICATOR_NAMES])
        (folder / "cellwatch.toml").write_text(
            f'[plant]\ntimezone = "{ZONE}"\n[store]\nurl = "{store}"\n'
            f'[[historian]]\nurl = "{historian}"\ntable = "daily"\ncolumns = {{ {columns} }}\n'
        )
        os.sync()  # so that the first timing does not pay for writing the historian
        yield Plant(folder, historian, spare, coming)


def _simulate_into(historian: str, folder: Path, size: Size, seed: int) -> list[pd.DataFrame]:
    simulated = simulate(size.cells, size.days, size.per_day, seed=seed)
    rows = simulated.readings.sort_values(["time", "cell"], ignore_index=True).reset_index(names="id")
    first_held_back = rows["time"].unique()[-HELD_BACK]
    labels = simulated.labels(size.labels, seed, before=first_held_back)
    labels[["cell", "time", "label", "operator"]].to_csv(folder / "labels.csv", index=False)
    _write_historian(historian, rows[rows["time"] < first_held_back])
    return [arrival for _, arrival in rows[rows["time"] >= first_held_back].groupby("time")]


def _write_historian(url: str, rows: pd.DataFrame) -> None:
    engine = create_engine(url)
    codes, times = pd.factorize(rows["time"])
    wall = times.tz_convert(ZONE).tz_localize(None)
    rows = rows.assign(time=(wall.strftime("%Y-%m-%d %H:%M:%S") if engine.name == "sqlite" else wall)[codes])
    with engine.begin() as db:
        historian_table.create(db, checkfirst=True)
        for start in range(0, len(rows), 100_000):
            insert_frame(db, historian_table, rows.iloc[start : start + 100_000])
        if len(rows) > 10_000:
            db.exec_driver_sql("ANALYZE")
    engine.dispose()


@contextmanager
def _scratch_database(server_url: str) -> Iterator[str]:
    server, name = Database(url=server_url).address, f"cellwatch_benchmark_{uuid.uuid4().hex}"
    with create_engine(server, isolation_level="AUTOCOMMIT").connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield server.set(database=name).render_as_string(hide_password=False)
        finally:
            db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
