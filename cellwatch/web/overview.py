"""The whole potline at a glance, and the cells that need a visit."""

from collections import Counter, defaultdict
from itertools import takewhile
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from sqlalchemy import Connection

from cellwatch.jobs.accounts import as_typed
from cellwatch.language import N_, spoken
from cellwatch.plant.alerts import Alert
from cellwatch.plant.visits import Visit
from cellwatch.store import alerts
from cellwatch.web import notices
from cellwatch.web.access import requires
from cellwatch.web.context import service, wording
from cellwatch.web.memo import remembered
from cellwatch.web.navigation import Link
from cellwatch.web.snapshot import KEPT_FOR, Snapshot, Tile, snapshot

blueprint = Blueprint("overview", __name__)
MENU = [Link("overview.index", N_("Overview"), order=10, icon="overview")]

VISITS_PER_SHIFT = 10
MOST_ROOMY_TILES = 480  # more than this fit on a screen only as small tiles
LONGEST_TILE_NAME = 5

Rooms = dict[str, dict[str, list[Tile]]]


@blueprint.get("/")
@requires("viewer")
def index() -> ResponseReturnValue:
    with service().store.read() as db:
        plant, sought = snapshot(db), request.args.get("find", "").strip()
        if cell := find_cell(plant, sought):
            return redirect(url_for("cell.show", cell=cell))
        room = request.args.get("room") if request.args.get("room") in plant.rooms else None
        rooms = {name: sections for name, sections in plant.rooms.items() if room in (None, name)}
        shown = {"notices": [*notices.faults(db), *notices.caveats(db, plant)], **_visits(db, plant, rooms)}
    counts = sum((plant.counts[name] for name in rooms), Counter[str]())
    drawing = _draw(plant, _matching(rooms, sought)) if sought else _drawn_once(plant, rooms, room)
    return render_template("overview/index.html", plant=plant, room=room, counts=counts, drawing=drawing, **shown)


def find_cell(plant: Snapshot, typed: str) -> str | None:
    return next((name for name in (typed, as_typed(typed).strip()) if name in plant.tiles), None)


def _visits(db: Connection, plant: Snapshot, rooms: Rooms) -> dict[str, Any]:
    """Cells whose alerts are all shelved come last, so that known cases do not hide new ones."""
    sections = {section for of_room in rooms.values() for section in of_room}
    steps_since = len(alerts.steps_during(db, plant.now, plant.now + 2 * KEPT_FOR))
    handled = remembered("handled alerts", (plant, steps_since), lambda: _handled_alerts(db, plant))

    def visits_of(moment: Snapshot) -> list[Visit]:
        return [visit for visit in moment.visits if plant.layout.place(visit.status.cell).room in rooms]

    def is_shelved(visit: Visit) -> bool:
        return (alert := handled.get(visit.status.cell)) is not None and alert.standing(plant.now) == "shelved"

    listed = plant if visits_of(plant) else plant.last_known or plant
    visits = visits_of(listed)
    return {
        "listed": listed,
        "visits": sorted(visits, key=is_shelved)[: None if "all" in request.args else VISITS_PER_SHIFT],
        "visit_count": len(visits),
        "breaches": [breach for breach in listed.shared_breaches if breach.section in sections],
        "handled": handled,
    }


def _handled_alerts(db: Connection, plant: Snapshot) -> dict[str, Alert]:
    """For each cell of which somebody has seen every open alert, one that is not shelved if there is any."""
    of_cell = defaultdict(list)
    for alert in alerts.open_now(db, with_parts=True):
        if alert.scope.level == "cell":
            of_cell[alert.scope.name].append(alert)
    return {
        cell: min(own, key=lambda alert: alert.standing(plant.now) == "shelved")
        for cell, own in of_cell.items()
        if all(alert.standing(plant.now) != "raised" for alert in own)
    }


def _matching(rooms: Rooms, sought: str) -> Rooms:
    found: Rooms = {}
    part = as_typed(sought).casefold()
    for room, sections in rooms.items():
        for section, tiles in sections.items():
            if matches := [tile for tile in tiles if part in as_typed(tile.status.cell).casefold()]:
                found.setdefault(room, {})[section] = matches
    return found


def _drawn_once(plant: Snapshot, rooms: Rooms, room: str | None) -> Markup:
    name = "drawing", room, spoken.get()
    return remembered(name, (plant, wording(), request.script_root), lambda: _draw(plant, rooms))


def _draw(plant: Snapshot, rooms: Rooms) -> Markup:
    sections = [[tile.status.cell for tile in tiles] for of_room in rooms.values() for tiles in of_room.values()]
    dense = sum(map(len, sections)) > MOST_ROOMY_TILES
    names = {cell: name for cells in sections for cell, name in _tile_names(cells, dense).items()}
    widths = sorted(map(_width, names.values())) or [0]
    width = widths[len(widths) * 9 // 10]  # a few long names are cut short, and do not widen every tile
    shown = {"plant": plant, "rooms": rooms, "names": names, "dense": dense, "width": width}
    return Markup(render_template("overview/potline.html", **shown).strip())


def _tile_names(cells: list[str], dense: bool) -> dict[str, str]:
    """Where room is short, without the beginning that all of a section's names share."""
    if not dense and max(map(_width, cells)) <= LONGEST_TILE_NAME:
        return {cell: cell for cell in cells}
    places = zip(*(cell[:-2] for cell in cells), strict=False)
    shared = len(list(takewhile(lambda characters: len(set(characters)) == 1, places)))
    return {cell: cell[shared:] for cell in cells}


def _width(name: str) -> int:
    """In digits, of which a Chinese character takes two."""
    return sum(1 if character.isascii() else 2 for character in name)
