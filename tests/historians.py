"""Made-up historian databases, and short ways to sync, import and export."""

import io
from dataclasses import replace
from pathlib import Path

import pandas as pd
from sqlalchemy import NullPool, create_engine, text

from cellwatch.config import parse_config
from cellwatch.config.base import Database
from cellwatch.jobs import importing
from cellwatch.jobs.exporting import export
from cellwatch.sources.files import Options
from cellwatch.store import set_aside

WIDE = "id INTEGER PRIMARY KEY, pot VARCHAR(20), day {time}, temp DOUBLE PRECISION, ratio DOUBLE PRECISION"
COLUMNS = {"cell": "pot", "time": "day", "temperature": "temp", "molecular_ratio": "ratio"}


class Plant:
    def __init__(self, url):
        self.url, self.engine = url, create_engine(Database(url=url).address, poolclass=NullPool)

    def run(self, statement, rows=None):
        with self.engine.begin() as db:
            db.execute(text(statement), rows)
        return self

    def table(self, name, columns, rows=()):
        return self.run(f"CREATE TABLE {name} ({columns})").insert(name, rows)

    def wide(self, rows=(), time=None):
        native = "TIMESTAMP" if self.engine.name == "postgresql" else "DATETIME"
        return self.table("daily", WIDE.format(time=time or native), rows)

    def insert(self, name, rows):
        if rows := [{f"v{at}": value for at, value in enumerate(row)} for row in rows]:
            self.run(f"INSERT INTO {name} VALUES ({', '.join(f':{key}' for key in rows[0])})", rows)
        return self

    def block(self, **settings):
        return {"url": self.url, "columns": COLUMNS} | ({} if "query" in settings else {"table": "daily"}) | settings


def reading(service, *blocks, **plant):
    """The same store, with these historians."""
    settings = {"plant": {"timezone": service.config.plant.timezone} | plant, "historian": list(blocks)}
    return replace(service, config=parse_config(settings | {"store": {"url": service.config.store.url}}, Path()))


def exported(service, kind="readings"):
    return pd.concat(export(service, kind), ignore_index=True)


def stored(service, *names):
    """(cell, local time to the minute, values...), with None for a blank."""
    rows = exported(service).assign(time=lambda rows: rows["time"].str[:16])[["cell", "time", *names]]
    return [tuple(row) for row in rows.astype(object).where(rows.notna(), None).to_numpy()]


def aside(service):
    with service.store.read() as db:
        return {(row.field, row.reason): row.total for row in set_aside.totals(db)}


def import_file(service, content, kind="readings", name="report.csv", **options):
    content = content.encode() if isinstance(content, str) else content
    done = importing.read_file(service, kind, name, io.BytesIO(content), Options(**options))
    done.store("test")
    return done
