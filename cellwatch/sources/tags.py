"""Tag historians: one row per tag and time, with the cell in the tag's name."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, or_

from cellwatch.config.historian import Historian
from cellwatch.errors import CellwatchError
from cellwatch.sources.text import as_text, plain, read_each

_CELL = r"([^\W_]+(?:-[^\W_]+)*)"  # never spans a separator, so Pot{cell}.Temp is not Pot101.Anode.Temp

Owners = dict[tuple[str, str], str]  # (indicator, cell) → its tag


def is_wanted(tag: ColumnElement[Any], block: Historian) -> ColumnElement[bool]:
    """Narrows the query; `by_indicator` decides."""
    patterns = (re.sub(r"[%_!\[]", r"!\g<0>", pattern) for pattern in block.tags.values())
    return or_(*(tag.like(re.sub(r"\{cell\}|\*", "%", pattern) + "%", escape="!") for pattern in patterns))


def by_indicator(raw: pd.DataFrame, block: Historian, owners: Owners) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each indicator's rows, as if they came from a wide table of that one indicator. Adds to `owners`."""
    tags = read_each(raw["tag"], as_text)
    for name, pattern in block.tags.items():
        shape = re.compile(re.escape(pattern).replace(r"\{cell\}", _CELL).replace(r"\*", ".*?"))
        cells = {tag: "-".join(found.groups()) for tag in tags.cat.categories if (found := shape.fullmatch(tag))}
        _refuse_shared_cells(name, cells, owners)
        if len(rows := raw[tags.isin(list(cells))].rename(columns={"value": name})):
            yield name, rows if "cell" in rows else rows.assign(cell=tags[rows.index].map(cells))


def _refuse_shared_cells(name: str, cells: dict[str, str], owners: Owners) -> None:
    """Where each room has a pot 1, a `*` for the room would mix their values."""
    for tag, cell in cells.items():
        if cell and (owner := owners.setdefault((name, cell), tag)) != tag:
            raise CellwatchError(
                "The tags %(first)s and %(second)s both give %(name)s of cell %(cell)s. Narrow the pattern, or put "
                "another {cell} where they differ.",
                first=owner, second=tag, name=name, cell=cell,
            )  # fmt: skip


def is_bad(quality: pd.Series, block: Historian) -> pd.Series:
    good = {plain(word) for word in block.good_quality}
    return read_each(quality, lambda word: "good" if plain(word) in good else None).isna()
