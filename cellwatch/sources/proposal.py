"""Proposing [[historian]] blocks from a database's tables. A column is left out rather than guessed."""

import re
from collections import Counter, defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Select, column, inspect, select, table
from sqlalchemy.exc import SQLAlchemyError

from cellwatch.config import Config
from cellwatch.config.base import Database
from cellwatch.config.historian import Historian
from cellwatch.errors import CellwatchError
from cellwatch.plant.indicators import INDICATORS
from cellwatch.sources import advice
from cellwatch.sources.bounds import Window
from cellwatch.sources.connection import Session, connected
from cellwatch.sources.historian import Reader
from cellwatch.sources.names import recognise, unit_named
from cellwatch.sources.text import as_text, plain
from cellwatch.sources.times import LATEST, read_moment

PATIENCE_SECONDS = 60
SAMPLE_ROWS = 20_000
GOOD_QUALITIES = ("192", "good", "good nonspecific", "100", "0")  # 0 is good only where none of the others occurs

_COPY = re.compile(r"(^|_)(bak|backup|copy|old|te?mp_?table|tmp|test)\d*($|_)|备份", re.IGNORECASE)


@dataclass
class Proposal:
    settings: dict[str, Any]  # the block, but for its url
    doubts: list[str] = field(default_factory=list)
    is_usable: bool = True


def propose(database: Database, config: Config) -> tuple[list[Proposal], list[str]]:
    """Blocks, the fullest first, and the names of the other tables."""
    with connected(database, PATIENCE_SECONDS) as session:
        names = session.ask(lambda db: [*inspect(db).get_table_names(), *inspect(db).get_view_names()])
        found = {name: _propose_for(session, name, database, config) for name in sorted(names)}
    proposals = sorted(filter(None, found.values()), key=lambda proposal: -len(proposal.settings["columns"]))
    return proposals, [name for name, proposal in found.items() if not proposal]


def _propose_for(session: Session, name: str, database: Database, config: Config) -> Proposal | None:
    titles = defaultdict(list)
    for title in session.ask(lambda db: _titles(db, name)):
        if known := recognise(title):
            titles[known.field].append(title)
    is_tags = "tag" in titles and "value" in titles
    roles = ("tag", "value", "quality", "cell") if is_tags else ("cell", *INDICATORS, "stage")
    columns = {role: titles[role][0] for role in roles if len(titles[role]) == 1}
    if not (is_tags or ("cell" in columns and columns.keys() & INDICATORS.keys())):
        return None
    if not (time := _time_column(session, name, titles["time"] + titles["date"])):
        return None
    doubts = [f"Which is {role}: {' or '.join(titles[role])}?" for role in roles if len(titles[role]) > 1]
    proposal = Proposal({"table": name, "columns": {"time": time} | columns}, doubts)
    if is_tags and not _add_tags(session, proposal):
        return None
    _fit_to_sample(session, proposal, database, config)
    if _COPY.search(name):
        proposal.doubts.append("This looks like a copy, so it is left out.")
        proposal.is_usable = False
    return proposal


def _titles(db: Connection, name: str) -> list[str]:
    try:
        return [each["name"] for each in inspect(db).get_columns(name)]
    except SQLAlchemyError:  # a broken view, or one that is not ours to read
        return []


def _sample(session: Session, name: str, title: str) -> list[Any]:
    query: Select[Any] = (
        select(column(title)).select_from(table(name)).where(column(title).is_not(None)).limit(SAMPLE_ROWS)
    )
    return session.ask(lambda db: _unless_denied(db, query))


def _unless_denied(db: Connection, query: Any) -> list[Any]:
    try:
        with db.begin_nested() if db.dialect.name == "postgresql" else nullcontext():  # or the error ends all reading
            return list(dict.fromkeys(db.scalars(query)))
    except SQLAlchemyError:
        return []


def _time_column(session: Session, name: str, titles: list[str]) -> str | None:
    for title in titles:
        if any(read_moment(value, order) for value in _sample(session, name, title)[:50] for order in ("dmy", "mdy")):
            return title
    return None


def _add_tags(session: Session, proposal: Proposal) -> bool:
    name, columns = proposal.settings["table"], proposal.settings["columns"]
    if not columns.keys() >= {"tag", "value"}:
        return False
    query: Select[Any] = select(column(columns["tag"])).select_from(table(name)).distinct().limit(SAMPLE_ROWS)
    patterns: dict[str, Counter[str]] = defaultdict(Counter)
    for tag in map(as_text, session.ask(lambda db: _unless_denied(db, query))):
        if found := _pattern(tag, has_cell="cell" not in columns):
            patterns[found[0]][found[1]] += 1
    proposal.settings["tags"] = {name: _covering(list(found)) for name, found in patterns.items()}
    if "quality" in columns:
        seen = {plain(value): value for value in _sample(session, name, columns["quality"])}
        good = next((word for word in GOOD_QUALITIES if word in seen), "192")
        proposal.settings["good_quality"] = [int(good) if good.isdigit() else good]
        proposal.doubts.append(f"Is good_quality right? The table has: {', '.join(list(seen)[:8])}.")
    return bool(patterns)


def _pattern(tag: str, has_cell: bool) -> tuple[str, str] | None:
    """The indicator, and the tag with {cell} in place of its longest number."""
    number = max(reversed(list(re.finditer(r"\d+", tag))), key=lambda found: len(found[0]), default=None)
    if not has_cell or not number:
        known = None if has_cell else recognise(tag)
        return (known.field, tag) if known and known.field in INDICATORS else None
    before, after = tag[: number.start()], tag[number.end() :]
    known = recognise(after) or (None if after else recognise(re.sub(r"(?i)(pot|cell)\W*$", "", before)))
    return (known.field, f"{before}{{cell}}{after}") if known and known.field in INDICATORS else None


def _covering(patterns: list[str]) -> str:
    """Room1/Pot{cell}/Temp and Room2/Pot{cell}/Temp are Room*/Pot{cell}/Temp."""
    return Counter(re.sub(r"\d+", "*", each) for each in patterns).most_common(1)[0][0] if patterns[1:] else patterns[0]


def _fit_to_sample(session: Session, proposal: Proposal, database: Database, config: Config) -> None:
    """Units, and how often rows come, show in the values."""
    block = Historian(url=database.url, **proposal.settings)
    try:
        extract = Reader(session, block, config).read(Window(), None, LATEST, SAMPLE_ROWS)
    except CellwatchError as error:
        proposal.doubts.append(str(error))
        return
    units = {}
    for name in block.indicators:
        values, known = advice.measured(extract.chunks, name), recognise(block.columns.get(name, ""))
        stated = unit_named(known.unit, INDICATORS[name]) if known and known.unit else None
        if (unit := stated or advice.better_unit(values, INDICATORS[name])) not in (None, INDICATORS[name].unit):
            units[name] = unit
    proposal.settings |= {"units": units} if units else {}
    if extract.chunks and not block.tags:
        keys = pd.concat(extract.chunks)
        if advice.is_frequent(keys):
            proposal.settings["gather"] = "day"
        elif advice.is_all_midnight(keys["time"], extract.calendar):
            proposal.settings["dates_only"] = True
