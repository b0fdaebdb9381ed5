"""Uploaded files between their preview and their import. They wait in the store, which all hosts share."""

import secrets
from datetime import timedelta

from sqlalchemy import Column, Connection, LargeBinary, Row, Table, Text, select

from cellwatch.store.tables import Moment, metadata, utc_now

KEPT_FOR = timedelta(days=1)
KEPT_PER_USER = 3

uploads = Table(
    "uploads",
    metadata,
    Column("key", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("time", Moment, nullable=False),
    Column("content", LargeBinary, nullable=False),
)


def add(db: Connection, owner: str, kind: str, name: str, content: bytes) -> str:
    own = select(uploads.c.key).where(uploads.c.owner == owner).order_by(uploads.c.time.desc())
    surplus = uploads.c.key.in_(db.scalars(own).all()[KEPT_PER_USER - 1 :])
    db.execute(uploads.delete().where(surplus | (uploads.c.time < utc_now() - KEPT_FOR)))
    key = secrets.token_hex(16)
    db.execute(uploads.insert().values(key=key, owner=owner, kind=kind, name=name, time=utc_now(), content=content))
    return key


def get(db: Connection, key: str, owner: str) -> Row | None:
    return db.execute(select(uploads).where(uploads.c.key == key, uploads.c.owner == owner)).first()


def remove(db: Connection, key: str) -> None:
    db.execute(uploads.delete().where(uploads.c.key == key))
