"""The plant's own words for states and broken ranges."""

from sqlalchemy import Column, Connection, Table, Text, select

from cellwatch.plant.wording import Wording
from cellwatch.store.tables import metadata

wording = Table(
    "wording",
    metadata,
    Column("key", Text, primary_key=True),
    Column("language", Text, primary_key=True),
    Column("text", Text, nullable=False),
)


def load(db: Connection) -> Wording:
    own: dict[str, dict[str, str]] = {}
    for key, language, text in db.execute(select(wording)):
        own.setdefault(key, {})[language] = text
    return Wording(own)


def put(db: Connection, key: str, language: str, text: str) -> None:
    """An empty text brings back the default."""
    db.execute(wording.delete().where(wording.c.key == key, wording.c.language == language))
    if text:
        db.execute(wording.insert().values(key=key, language=language, text=text))
