"""Single values that belong to the store as a whole, such as its time zone."""

import json
from typing import Any

from sqlalchemy import Column, Connection, Table, Text, select

from cellwatch.store.tables import metadata

facts = Table("facts", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))


def get(db: Connection, name: str, default: Any = None) -> Any:
    value = db.scalar(select(facts.c.value).where(facts.c.name == name))
    return default if value is None else json.loads(value)


def put(db: Connection, name: str, value: Any) -> None:
    db.execute(facts.delete().where(facts.c.name == name))
    db.execute(facts.insert().values(name=name, value=json.dumps(value)))
