"""Writing a source's rows: only what differs is written, and waits to be scored."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import pandas as pd
from sqlalchemy import Connection, bindparam, func, select

from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.store import life, sources, states
from cellwatch.store.database import Store
from cellwatch.store.frames import as_rows, insert_frame, insert_rows, read_frame
from cellwatch.store.readings import KEY, batches, cell_names, cells, keys_of_source, source_values, within

VALUES = ["stage", *INDICATOR_NAMES]


@dataclass(frozen=True)
class Saved:
    new: int = 0
    corrected: int = 0
    unchanged: int = 0

    def __add__(self, other: Self) -> "Saved":
        return Saved(self.new + other.new, self.corrected + other.corrected, self.unchanged + other.unchanged)

    def written_out(self) -> dict[str, str]:
        return {name: f"{count:,}" for name, count in vars(self).items()}


def save(store: Store, source_name: str, rows: pd.DataFrame, *, blank_keeps: bool = False) -> Saved:
    """Stores `rows` (unique on cell and time, with any of VALUES) in one transaction; give it 50,000 or so.

    A row replaces the source's earlier one, but with `blank_keeps` only where it has a value.
    """
    if rows.empty:
        return Saved()
    with store.write() as db:
        source = sources.register(db, source_name)
    given = rows.assign(time=rows["time"].dt.as_unit("s")).set_index(KEY).sort_index()
    while (saved := _try_to_save(store, source, given, blank_keeps)) is None:
        pass
    return saved


def has_rows_at(db: Connection, source_name: str, time: datetime) -> bool:
    of_source = select(source_values.c.cell).where(source_values.c.source == sources.id_of(db, source_name))
    at_time = within(source_values, cell_names(db), time, time + timedelta(seconds=1))
    return db.scalar(of_source.where(*at_time).limit(1)) is not None


def keep_only(store: Store, source_name: str, keys: pd.DataFrame, since: datetime, until: datetime | None) -> None:
    """Withdraws the source's other rows between these times."""
    kept = pd.MultiIndex.from_frame(keys)
    with store.read() as db:
        source, groups = sources.id_of(db, source_name), batches(db)
    for names in groups:
        with store.write() as db:
            stored = keys_of_source(db, source, names, since, until)
            if source and len(gone := stored[~pd.MultiIndex.from_frame(stored).isin(kept)]):
                withdraw(db, source, gone)


def withdraw(db: Connection, source: int, gone: pd.DataFrame) -> None:
    names, time = gone["cell"].unique().tolist(), source_values.c.time
    sources.count_write(db, source, after=sources.writes(db, source))
    _delete(db, source, gone)
    states.await_scoring(db, gone[["cell"]].assign(first=gone["time"], last=gone["time"]))  # other sources may remain
    left = select(source_values.c.cell, func.min(time), func.max(time), func.count()).group_by(source_values.c.cell)
    db.execute(cells.delete().where(cells.c.cell.in_(names)))
    db.execute(cells.insert().from_select(list(cells.c), left.where(source_values.c.cell.in_(names))))
    db.execute(states.unscored.delete().where(states.unscored.c.cell.not_in(select(cells.c.cell))))
    life.follow_source_stages(db, names, gone["time"].min())


def _try_to_save(store: Store, source: int, given: pd.DataFrame, blank_keeps: bool) -> Saved | None:
    """Compares outside the writer's lock, to keep labels from waiting; None if another writer came between."""
    with store.read() as db:
        writes = sources.writes(db, source)
        stored = _stored_around(db, source, given.index)
    is_new = ~given.index.isin(stored.index)
    differs = is_new
    if not is_new.all():
        before = stored.reindex(given.index)
        given = (given.combine_first(before) if blank_keeps else given).reindex(columns=VALUES).astype(before.dtypes)
        differs = is_new | ((given != before) & (given.notna() | before.notna())).any(axis="columns").to_numpy()
    saved = Saved(int(is_new.sum()), int((differs & ~is_new).sum()), int((~differs).sum()))
    if not differs.any():
        return saved
    changed = given[differs].dropna(axis="columns", how="all").reset_index().assign(source=source)
    prepared, is_new = as_rows(changed), is_new[differs]
    with store.write() as db:
        if not sources.count_write(db, source, after=writes):
            return None
        _delete(db, source, changed[~is_new])
        insert_rows(db, source_values, list(changed.columns), prepared)
        _extend_cells(db, changed[is_new])
        states.await_scoring(db, _spans(changed, stored))
        if "stage" in changed or stored["stage"].notna().any():
            life.follow_source_stages(db, changed["cell"].unique().tolist(), changed["time"].min())
    return saved


def _stored_around(db: Connection, source: int, keys: pd.MultiIndex) -> pd.DataFrame:
    names, times = keys.levels
    around = within(source_values, names.tolist(), times.min(), times.max() + timedelta(seconds=1))
    query = select(*(source_values.c[name] for name in KEY + VALUES)).where(source_values.c.source == source, *around)
    return read_frame(db, query).set_index(KEY)


def _delete(db: Connection, source: int, rows: pd.DataFrame) -> None:
    if len(rows):
        same_key = [source_values.c[name] == bindparam(name) for name in KEY]
        statement = source_values.delete().where(source_values.c.source == source, *same_key)
        db.execute(statement, rows[KEY].to_dict("records"))


def _extend_cells(db: Connection, new: pd.DataFrame) -> None:
    added = new.groupby("cell", as_index=False)["time"].agg(oldest="min", newest="max", stored="size")
    concerned = cells.c.cell.in_(added["cell"].tolist())
    both = pd.concat([read_frame(db, select(cells).where(concerned)), added])
    db.execute(cells.delete().where(concerned))
    merged = both.groupby("cell", as_index=False).agg({"oldest": "min", "newest": "max", "stored": "sum"})
    insert_frame(db, cells, merged.astype({"stored": int}))


def _spans(changed: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """One span for all of a cell's rows if nothing was stored among them, else one per row."""
    apart = changed["cell"].isin(stored.index.unique("cell"))
    spans = changed.groupby(["cell", apart.cumsum().where(apart, 0).rename("span")])["time"]
    return spans.agg(first="min", last="max").reset_index("cell")
