"""Model versions, each with its verdict on every label that it was given, and which version serves."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import pandas as pd
from sqlalchemy import JSON, Boolean, Column, Connection, Double, ForeignKey, Integer, LargeBinary, Table, Text, select

from cellwatch.store import facts
from cellwatch.store.frames import insert_frame, read_frame
from cellwatch.store.tables import Moment, metadata

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("trained_at", Moment, nullable=False),
    Column("method", Text, nullable=False),
    Column("seed", Integer, nullable=False),
    Column("accepted", Boolean, nullable=False),  # it passed the gate
    Column("on_trial", Boolean, nullable=False),  # it has not clearly beaten chance, and raises no alerts
    Column("figures", JSON, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("model", ForeignKey("models.id"), primary_key=True),
    Column("label_id", ForeignKey("labels.id"), primary_key=True),
    Column("verdict", Text, nullable=False),
    Column("proposed", Text),
    Column("p_right", Double),
    Column("reason", Text),
    Column("settled", Boolean, nullable=False),  # it passed the gate, and may judge later labels
    sqlite_with_rowid=False,
)


@dataclass(frozen=True)
class Version:
    id: int
    trained_at: datetime
    method: str
    seed: int
    accepted: bool
    on_trial: bool
    figures: dict[str, Any]
    settings: dict[str, Any]


_versions = select(*(models.c[field.name] for field in fields(Version))).order_by(models.c.id.desc())


def add(db: Connection, judged: pd.DataFrame, **columns: Any) -> int:
    version = db.execute(models.insert().values(**columns).returning(models.c.id)).scalar_one()
    names = [column.name for column in verdicts.c]
    insert_frame(db, verdicts, judged.assign(model=version)[names])
    return version


def newest(db: Connection, count: int, before: int | None = None) -> list[Version]:
    query = _versions.where(models.c.id < before) if before else _versions
    return [Version(*row) for row in db.execute(query.limit(count))]


def get(db: Connection, version: int) -> Version | None:
    row = db.execute(_versions.where(models.c.id == version)).first()
    return Version(*row) if row else None


def content(db: Connection, version: int) -> bytes:
    return db.execute(select(models.c.content).where(models.c.id == version)).scalar_one()


def serving(db: Connection) -> Version | None:
    return get(db, facts.get(db, "serving_model", 0))


def is_pinned(db: Connection) -> bool:
    return facts.get(db, "model_pinned", False)


def serve(db: Connection, version: int, *, pinned: bool = False) -> None:
    facts.put(db, "serving_model", version)
    facts.put(db, "model_pinned", pinned)


def verdicts_of(db: Connection, version: int | None = None) -> pd.DataFrame:
    """By default those of the newest training, whether or not it serves."""
    newest_id = select(models.c.id).order_by(models.c.id.desc()).limit(1).scalar_subquery()
    return read_frame(db, select(verdicts).where(verdicts.c.model == (version or newest_id)))
