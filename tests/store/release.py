"""Rewrites db/schema-*.sql. With --store, also saves a small made-up store in today's format."""

import json
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sqlalchemy import make_url
from sqlalchemy.schema import CreateIndex, CreateTable

from cellwatch.config import parse_config
from cellwatch.jobs import lifecycle, ranging
from cellwatch.jobs.accounts import add_token, add_user
from cellwatch.jobs.alert import alert
from cellwatch.jobs.alert_handling import acknowledge
from cellwatch.jobs.exporting import export
from cellwatch.jobs.labelling import record_label
from cellwatch.jobs.score import score
from cellwatch.jobs.service import Service
from cellwatch.jobs.train import train
from cellwatch.plant.labels import Label
from cellwatch.plant.layout import Scope
from cellwatch.plant.life import Event
from cellwatch.plant.ranges import Range
from cellwatch.store import alerts, runs, schema, wording
from tests.support import learnable_plant, today

RELEASED = Path(__file__).with_name("released")
SCHEMAS = {kind: Path(__file__).parents[2] / "db" / f"schema-{kind}.sql" for kind in ("sqlite", "postgresql")}
PASSWORD = "only for this test"


def schema_sql(kind):
    dialect = make_url(f"{kind}://").get_dialect()()
    parts = [
        f"-- cellwatch's store, format {schema.REVISION}, for reference: `cellwatch init` creates and upgrades it.\n"
        "-- Times are seconds since 1970 UTC. Only cellwatch may write here.\n"
        "-- For reports, the API and the exports are safer: they merge sources, and give only what is in force."
    ]
    for table in schema.whole_metadata().sorted_tables:
        statements = [CreateTable(table), *map(CreateIndex, sorted(table.indexes, key=lambda index: index.name))]
        parts.append("\n".join(f"{str(each.compile(dialect=dialect)).strip()};" for each in statements))
    return "\n\n".join(parts).replace(" \n", "\n").replace("\t", "    ") + "\n"


def exports(service):
    return {kind: pd.concat(export(service, kind)) for kind in ("readings", "states", "flags", "labels")}


def use_everything(service):
    learnable_plant(service, cells=4, days=20, label_count=60)
    add_user(service, "engineer", "engineer", PASSWORD)
    add_token(service, "wall", "viewer")
    record_label(service, Label("1101", today(), "L", "op3", note="槽温偏低", superheat=4.5, entered_by="engineer"))
    ranging.set_range(service, Range("metal_level", 236, 238, "engineer", Scope("cell", "1102"), author="engineer"))
    lifecycle.set_stage(service, ["1104"], "stopped", today() - timedelta(days=1), "engineer")
    lifecycle.add_event(service, Event("outage", today() - timedelta(days=9), today() - timedelta(days=8)))
    train(service), score(service), alert(service)
    with service.store.write() as db:
        wording.put(db, "L.word", "en", "Restless")
        runs.finish(db, runs.claim(db, "sync", "command", "host"), "succeeded", "Read.")
        first, *_ = alerts.open_now(db)
    acknowledge(service, [first.id], "op3", "Checked.")


def save_store():
    with TemporaryDirectory() as folder:
        service = Service.create(parse_config({"plant": {"timezone": "Asia/Shanghai"}}, Path(folder)))
        use_everything(service)
        exported = {kind: frame.to_csv(index=False).splitlines() for kind, frame in exports(service).items()}
        service.store.close()
        with closing(sqlite3.connect(service.store.file)) as db:
            dump = "\n".join(db.iterdump())
    with (RELEASED / f"{schema.REVISION}.sql").open("x", encoding="utf-8") as file:
        print(dump, file=file)
    (RELEASED / f"{schema.REVISION}.json").write_text(json.dumps(exported, indent=0) + "\n")


if __name__ == "__main__":
    for kind, path in SCHEMAS.items():
        path.write_text(schema_sql(kind), encoding="utf-8")
    if "--store" in sys.argv:
        save_store()
