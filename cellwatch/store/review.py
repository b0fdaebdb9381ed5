"""Labels beside the newest training's verdicts on them, a bounded number at a time."""

import pandas as pd
from sqlalchemy import Connection, Select, func, select

from cellwatch.store.frames import read_frame
from cellwatch.store.labels import KEY, is_in_force, labels
from cellwatch.store.models import models, verdicts

_of_newest_training = verdicts.c.model == select(func.max(models.c.id)).scalar_subquery()
_verdict = (verdicts.c.verdict, verdicts.c.proposed, verdicts.c.p_right, verdicts.c.reason)
_on_this_label = (verdicts.c.label_id == labels.c.id) & _of_newest_training


def doubted(db: Connection, count: int, before: int | None = None) -> pd.DataFrame:
    """Labels in force that the newest training did not keep and no engineer has settled; last entered first."""
    judged = select(labels, *_verdict).join_from(verdicts, labels, _on_this_label)
    rejected = judged.where(verdicts.c.verdict != "kept", verdicts.c.reason != "outdated")
    query = rejected.where(is_in_force, labels.c.confirmed_by == "").order_by(verdicts.c.label_id.desc())
    return read_frame(db, (query.where(verdicts.c.label_id < before) if before else query).limit(count))


def settled(db: Connection, count: int, among_last: int, before: int | None = None) -> pd.DataFrame:
    """Engineers' confirmations, corrections and withdrawals that are still the last word; last entered first."""
    newer = labels.alias()
    replaced = select(newer).where(newer.c.id > labels.c.id, *(newer.c[name] == labels.c[name] for name in KEY))
    query = _last(among_last).where(labels.c.confirmed_by != "", ~replaced.exists())
    return read_frame(db, (query.where(labels.c.id < before) if before else query).limit(count))


def last_entered(db: Connection, count: int) -> pd.DataFrame:
    """Rows of every kind, in force or not; last entered first."""
    return read_frame(db, _last(count))


def _last(count: int) -> Select:
    newest_id = select(func.max(labels.c.id)).correlate(None).scalar_subquery()
    judged = select(labels, *_verdict).outerjoin_from(labels, verdicts, _on_this_label)
    return judged.where(labels.c.id > newest_id - count).order_by(labels.c.id.desc())
