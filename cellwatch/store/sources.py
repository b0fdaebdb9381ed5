"""Where readings come from, and which source wins where two have a value."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, Integer, Table, Text, select

from cellwatch.config.historian import FILES
from cellwatch.store.tables import metadata

LAST_RANK = 1_000_000

sources = Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("rank", Integer, nullable=False, default=LAST_RANK),  # the lowest wins
    Column("writes", Integer, nullable=False, default=0),  # tells a writer that another came between
)


def id_of(db: Connection, name: str) -> int | None:
    return db.scalar(select(sources.c.id).where(sources.c.name == name))


def names(db: Connection) -> list[str]:
    return list(db.scalars(select(sources.c.name).order_by(sources.c.rank)))


def register(db: Connection, name: str) -> int:
    return id_of(db, name) or db.execute(sources.insert().values(name=name).returning(sources.c.id)).scalar_one()


def set_precedence(db: Connection, names: Sequence[str]) -> None:
    """These historians in order, then files, then historians that have left the config."""
    db.execute(sources.update().values(rank=LAST_RANK))
    for rank, name in enumerate([*(name for name in names if name != FILES), FILES]):
        db.execute(sources.update().where(sources.c.id == register(db, name)).values(rank=rank))


def by_precedence(db: Connection) -> list[int]:
    return list(db.scalars(select(sources.c.id).order_by(sources.c.rank, sources.c.id.desc())))


def writes(db: Connection, source: int) -> int:
    return db.execute(select(sources.c.writes).where(sources.c.id == source)).scalar_one()


def count_write(db: Connection, source: int, after: int) -> bool:
    """False if the source has been written to since it had `after` writes."""
    unchanged = (sources.c.id == source) & (sources.c.writes == after)
    return db.execute(sources.update().where(unchanged).values(writes=after + 1)).rowcount == 1
