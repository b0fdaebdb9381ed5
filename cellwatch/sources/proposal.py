"""Proposing [[historian]] blocks from a database's tables. A column is left out rather than guessed."""

import re
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Select, column, inspect, select, table
from sqlalchemy.exc import SQLAlchemyError

from cellwatch.config import Config
from cellwatch.config.base import Database
from cellwatch.config.historian import Historian
from cellwatch.errors import CellwatchError
from cellwatch.plant.calendar import Calendar
from cellwatch.plant.indicators import INDICATORS
from cellwatch.sources import advice
from cellwatch.sources.bounds import Window
from cellwatch.sources.connection import Session, connected
from cellwatch.sources.historian import Reader
from cellwatch.sources.names import recognise, unit_named
from cellwatch.sources.normalise import KEY
from cellwatch.sources.tables import time_of_day
from cellwatch.sources.text import as_text, plain
from cellwatch.sources.times import LATEST, read_moment

PATIENCE_SECONDS = 60
SAMPLE_ROWS = 20_000
ABOUT_DAILY = timedelta(hours=18)
GOOD_QUALITIES = ("192", "good", "good nonspecific", "100", "0")  # 0 is good only where none of the others occurs

_COPY = re.compile(r"(^|_)(bak|backup|copy|old|te?mp_?table|tmp|test)\d*($|_)|备份", re.IGNORECASE)


@dataclass
class Proposal:
    settings: dict[str, Any]  # the block, but for its url
    doubts: list[str] = field(default_factory=list)
    is_usable: bool = True
    keys: pd.DataFrame | None = None  # of some readings, as they would be stored


def propose(database: Database, config: Config) -> tuple[list[Proposal], list[str]]:
    """Blocks, the fullest first, and the names of the other tables."""
    with connected(database, PATIENCE_SECONDS) as session:
        names = session.ask(lambda db: [*inspect(db).get_table_names(), *inspect(db).get_view_names()])
        found = {name: _propose_for(session, name, database, config) for name in sorted(names)}
    proposals = sorted(filter(None, found.values()), key=lambda proposal: -len(proposal.settings["columns"]))
    _bring_together([each for each in proposals if each.is_usable], Calendar(config.plant.zone, config.plant.shifts))
    return proposals, [name for name, proposal in found.items() if not proposal]


def _bring_together(proposals: list[Proposal], calendar: Calendar) -> None:
    """A laboratory's 10:15 and a controller's 06:00 are one reading only if both are gathered."""
    sampled = [(each, each.keys) for each in proposals if each.keys is not None]
    if advice.are_apart([keys["time"] for _, keys in sampled], calendar):
        for proposal, keys in sampled:
            if (keys["time"] != calendar.day_starts(keys["time"])).any():
                is_daily = (advice.usual_interval(keys) or ABOUT_DAILY) >= ABOUT_DAILY
                proposal.settings["gather"] = "day" if is_daily else "shift"
                proposal.doubts.append("Gathered, so that its rows join those of tables with other times of day.")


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
    if clock := _clock_column(session, name, [title for title in titles["time"] if title != time]):
        columns = {"time_of_day": clock} | columns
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


def _clock_column(session: Session, name: str, titles: list[str]) -> str | None:
    return next((title for title in titles if any(map(time_of_day, _sample(session, name, title)[:50]))), None)


def _add_tags(session: Session, proposal: Proposal) -> bool:
    name, columns = proposal.settings["table"], proposal.settings["columns"]
    if not columns.keys() >= {"tag", "value"}:
        return False
    query: Select[Any] = select(column(columns["tag"])).select_from(table(name)).distinct().limit(SAMPLE_ROWS)
    patterns: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for tag in map(as_text, session.ask(lambda db: _unless_denied(db, query))):
        if found := _pattern(tag, has_cell="cell" not in columns):
            patterns[found[0]].append(found[1:])
    proposal.settings["tags"] = _covering(patterns)
    if "quality" in columns:
        seen = {plain(value): value for value in _sample(session, name, columns["quality"])}
        good = next((word for word in GOOD_QUALITIES if word in seen), "192")
        proposal.settings["good_quality"] = [int(good) if good.isdigit() else good]
        proposal.doubts.append(f"Is good_quality right? The table has: {', '.join(list(seen)[:8])}.")
    return bool(patterns)


def _pattern(tag: str, has_cell: bool) -> tuple[str, str, str] | None:
    """The indicator, the tag with {cell} in place of its longest number, and that number."""
    number = max(reversed(list(re.finditer(r"\d+", tag))), key=lambda found: len(found[0]), default=None)
    if not has_cell or not number:
        known = None if has_cell else recognise(tag)
        return (known.field, tag, "") if known and known.field in INDICATORS else None
    before, after = tag[: number.start()], tag[number.end() :]
    known = recognise(after) or (None if after else recognise(re.sub(r"(?i)(pot|cell)\W*$", "", before)))
    return (known.field, f"{before}{{cell}}{after}", number[0]) if known and known.field in INDICATORS else None


def _covering(found: dict[str, list[tuple[str, str]]]) -> dict[str, str]:
    """Room1/Pot{cell} and Room2/Pot{cell} are Room*/Pot{cell}; or Room{cell}/Pot{cell}, if both rooms have a pot 1."""
    tags = {name: pd.DataFrame(pairs, columns=["pattern", "number"]) for name, pairs in found.items()}
    for of_one in tags.values():
        of_one["shape"] = of_one["pattern"].str.replace(r"\d+", "*", regex=True)
    if any(of_one[of_one["number"] != ""].duplicated(["shape", "number"]).any() for of_one in tags.values()):
        return {name: of_one["shape"].mode()[0].replace("*", "{cell}") for name, of_one in tags.items()}
    return {
        name: of_one["shape" if of_one["pattern"].nunique() > 1 else "pattern"].mode()[0]
        for name, of_one in tags.items()
    }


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
    if extract.chunks:
        _fit_to_times(proposal, pd.concat(extract.chunks)[KEY].reset_index(drop=True), extract.calendar)


def _fit_to_times(proposal: Proposal, keys: pd.DataFrame, calendar: Calendar) -> None:
    settings = proposal.settings
    if "tags" not in settings and advice.is_frequent(keys):
        settings["gather"] = "day"
    elif "tags" not in settings and "time_of_day" not in settings["columns"]:
        settings |= {"dates_only": True} if advice.is_all_midnight(keys["time"], calendar) else {}
    is_by_day = settings.keys() & {"tags", "gather", "dates_only"}
    proposal.keys = keys.assign(time=calendar.day_starts(keys["time"])) if is_by_day else keys
