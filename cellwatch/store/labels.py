"""Labels, which are only ever appended: the newest row of a cell, time and operator is the one in force."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd
from sqlalchemy import Column, Connection, Double, Index, Integer, Row, Select, Table, Text, exists, func, select

from cellwatch.plant.labels import Label
from cellwatch.store import facts
from cellwatch.store.frames import insert_frame, read_frame
from cellwatch.store.readings import is_usable, seconds, source_values
from cellwatch.store.tables import CellName, Moment, metadata, utc_now

KEY = ["cell", "time", "operator"]
LONGEST_DAY_SECONDS = 25 * 3600
REPEATED_BY = "label repeated by "

labels = Table(
    "labels",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("cell", CellName, nullable=False),
    Column("time", Moment, nullable=False, index=True),
    Column("label", Text),  # NULL withdraws
    Column("operator", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("superheat", Double),
    Column("origin", Text, nullable=False),
    Column("entered_by", Text, nullable=False),
    Column("entered_at", Moment, nullable=False),
    Column("confirmed_by", Text, nullable=False),
    Column("request_key", Text, unique=True),
    Index(None, *KEY),
)

suggestions = Table(
    "suggestions",
    metadata,
    Column("day", Moment, primary_key=True),  # the start of the production day
    Column("cell", CellName, primary_key=True),
    Column("kind", Text, nullable=False),  # "informative" or "random"
)

_newer = labels.alias("newer")
is_in_force = labels.c.label.is_not(None) & ~exists().where(
    _newer.c.id > labels.c.id, *(_newer.c[name] == labels.c[name] for name in KEY)
)


def get(db: Connection, label_id: int) -> Row | None:
    return db.execute(select(labels).where(labels.c.id == label_id)).first()


def with_request_key(db: Connection, key: str | None) -> Row | None:
    if not key:
        return None
    if repeated := facts.get(db, REPEATED_BY + key):
        return get(db, repeated)
    return db.execute(select(labels).where(labels.c.request_key == key)).first()


def add_request_key(db: Connection, label_id: int, key: str) -> None:
    """For a request that repeated a stored label, and so has no row of its own."""
    facts.put(db, REPEATED_BY + key, label_id)


def newest_like(db: Connection, label: Label | Row, before: int | None = None) -> Row | None:
    query = _newest_like(label)
    return db.execute(query.where(labels.c.id < before) if before else query).first()


def operators_last_word(db: Connection, label: Label) -> Row | None:
    """Whether or not an engineer has settled it since."""
    return db.execute(_newest_like(label).where(labels.c.confirmed_by == "")).first()


def _newest_like(label: Label | Row) -> Select:
    same_key = (labels.c[name] == getattr(label, name) for name in KEY)
    return select(labels).where(*same_key).order_by(labels.c.id.desc()).limit(1)


def newest_id(db: Connection) -> int:
    return db.scalar(select(func.max(labels.c.id))) or 0


def newest_of_cell(db: Connection, cell: str, count: int) -> Sequence[Row]:
    query = select(labels).where(is_in_force, labels.c.cell == cell)
    return db.execute(query.order_by(labels.c.time.desc(), labels.c.id.desc()).limit(count)).all()


def lately_entered_by(db: Connection, account: str, among: int = 1000) -> Sequence[Row]:
    """Those of the plant's newest labels that are in force and came from this account's form; newest first."""
    own = (labels.c.entered_by == account) & (labels.c.origin == "page") & (labels.c.confirmed_by == "")
    query = select(labels).where(is_in_force, own, labels.c.id > newest_id(db) - among)
    return db.execute(query.order_by(labels.c.id.desc())).all()


def append(db: Connection, label: Label) -> int:
    return db.execute(labels.insert().values(**vars(label), entered_at=utc_now()).returning(labels.c.id)).scalar_one()


def append_unseen(db: Connection, given: pd.DataFrame, entered_by: str = "") -> int:
    """Imports `cell`, `time`, `label`, `operator` and maybe `note` and `superheat`; returns how many were new.

    A label that was ever stored is not stored again, so a second import undoes no correction or withdrawal.
    """
    identity = [*KEY, "label"]
    seen = read_frame(db, select(*(labels.c[name] for name in identity)))
    new = given[~pd.MultiIndex.from_frame(given[identity]).isin(pd.MultiIndex.from_frame(seen))]
    rows = new.reindex(columns=[*identity, "superheat"]).assign(note=new["note"].fillna("") if "note" in new else "")
    entry = {"origin": "import", "entered_by": entered_by, "entered_at": pd.Timestamp(utc_now()), "confirmed_by": ""}
    insert_frame(db, labels, rows.assign(**entry))
    return len(rows)


def in_force(
    db: Connection, of_cells: Sequence[str] | None = None, since: datetime | None = None, until: datetime | None = None
) -> pd.DataFrame:
    query = select(labels).where(is_in_force).order_by(labels.c.time, labels.c.id)
    if of_cells is not None:
        query = query.where(labels.c.cell.in_(of_cells))
    if since:
        query = query.where(labels.c.time >= since)
    if until:
        query = query.where(labels.c.time < until)
    return read_frame(db, query)


def with_readings_around(db: Connection) -> pd.DataFrame:
    """(`id`, `time`, `reading_time`) for each label in force and each usable reading of its cell within a day."""
    time = seconds(labels.c.time)
    near = seconds(source_values.c.time).between(time - LONGEST_DAY_SECONDS, time + LONGEST_DAY_SECONDS)
    query = select(labels.c.id, labels.c.time, source_values.c.time.label("reading_time"))
    return read_frame(db, query.where(is_in_force, source_values.c.cell == labels.c.cell, near, is_usable))


def suggested(db: Connection, day: datetime | None = None) -> pd.DataFrame:
    query = select(suggestions).order_by(suggestions.c.day, suggestions.c.cell)
    return read_frame(db, query.where(suggestions.c.day == day) if day else query)


def suggest(db: Connection, day: datetime, cells: pd.DataFrame) -> None:
    db.execute(suggestions.delete().where(suggestions.c.day == day))
    insert_frame(db, suggestions, cells[["cell", "kind"]].assign(day=pd.Timestamp(day)))
