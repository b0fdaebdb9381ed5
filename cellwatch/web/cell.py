"""One cell: its state and why, the ranges that it breaks, and its past."""

import math
from datetime import timedelta
from typing import Any, NamedTuple

import pandas as pd
from flask import Blueprint, Response, abort, jsonify, render_template, request

from cellwatch.language import N_, _
from cellwatch.plant.alert_words import trouble
from cellwatch.plant.indicators import SHOWN_ORDER
from cellwatch.plant.ranges import is_outside
from cellwatch.plant.status import CellStatus, Flag, Reason
from cellwatch.plant.visits import side, worst_first
from cellwatch.store import alerts, labels
from cellwatch.web import notices
from cellwatch.web.access import requires
from cellwatch.web.context import service, wording
from cellwatch.web.snapshot import Snapshot, Tile, snapshot
from cellwatch.web.trends import trends_of

blueprint = Blueprint("cell", __name__)

SPANS = {
    "week": (N_("Week"), timedelta(days=7)),
    "month": (N_("Month"), timedelta(days=30)),
    "quarter": (N_("3 months"), timedelta(days=91)),
    "year": (N_("Year"), timedelta(days=365)),
    "all": (N_("All"), None),
}
USUAL_SPAN = "month"
RECENT_ENTRIES = 8


class Gauge(NamedTuple):
    indicator: str
    value: float
    time: int
    lower: float = math.nan
    upper: float = math.nan
    provisional: bool = False

    @property
    def has_range(self) -> bool:
        return not math.isnan(self.lower)

    @property
    def is_outside(self) -> bool:
        return bool(is_outside(self.value, self.lower, self.upper))

    @property
    def position(self) -> float:
        """In percent of a scale whose middle half is the range."""
        return min(max(25 + 50 * (self.value - self.lower) / ((self.upper - self.lower) or 1), 3), 97)


@blueprint.get("/cells/<cell:cell>")
@requires("viewer")
def show(cell: str) -> str:
    with service().store.read() as db:
        plant = snapshot(db)
        tile = _tile(plant, cell)
        shown: dict[str, Any] = {
            "notices": list(notices.faults(db)),
            "labels": labels.newest_of_cell(db, cell, RECENT_ENTRIES),
            "alerts": [(alert, trouble(alert, wording())) for alert in alerts.of_cell(db, cell, RECENT_ENTRIES)],
        }
    shown["breaches"], shown["leads"] = _breaches(tile), _leads(plant, tile)
    shown["gauges"], shown["place"] = _gauges(plant, tile.status), plant.layout.place(cell)
    shown["before"], shown["after"] = _neighbours(list(plant.tiles), cell)
    return render_template("cell/show.html", cell=cell, plant=plant, tile=tile, spans=SPANS, span=_span(), **shown)


@blueprint.get("/trends/<cell:cell>")
@requires("viewer")
def trends(cell: str) -> Response:
    with service().store.read() as db:
        plant = snapshot(db)
        return jsonify(trends_of(db, plant, _tile(plant, cell).status, SPANS[_span()][1]))


def _span() -> str:
    return span if (span := request.args.get("span", "")) in SPANS else USUAL_SPAN


def _tile(plant: Snapshot, cell: str) -> Tile:
    return plant.tiles.get(cell) or abort(404, _("There is no cell %(cell)s.", cell=cell))


def _neighbours(cells: list[str], cell: str) -> tuple[str | None, str | None]:
    padded, at = [None, *cells, None], cells.index(cell)
    return padded[at], padded[at + 2]


def _breaches(tile: Tile) -> list[tuple[Flag, str]]:
    """Each with the key of its wording."""
    return [(flag, f"{flag['indicator']}.{side(flag)}") for flag in worst_first(tile.status.flags) if tile.flagged]


def _leads(plant: Snapshot, tile: Tile) -> list[tuple[Reason, str]]:
    """Where to start on a cell in alarm: the model's strongest reason, unless a broken range covers it."""
    if tile.condition not in plant.alarming or plant.on_trial:
        return []
    flagged = {flag["indicator"] for flag in tile.status.flags}
    return [
        (reason, f"{reason['indicator']}.{'high' if reason['value'] > reason['usual'] else 'low'}")
        for reason in tile.status.reasons[:1]
        if reason["indicator"] not in flagged and reason["value"] != reason["usual"]
    ]


def _gauges(plant: Snapshot, status: CellStatus) -> list[Gauge]:
    """Each value against the range that held when it was measured."""
    measured = pd.DataFrame.from_dict(status.measurements, orient="index", columns=["value", "time"])
    annotated = plant.potline.annotate(
        pd.DataFrame({"cell": status.cell, "time": pd.to_datetime(measured["time"], unit="s", utc=True)})
    )
    limits = {
        name: plant.potline.limits(annotated, name).loc[name, ["lower", "upper", "provisional"]]
        for name in status.measurements.keys() & plant.potline.ranged_indicators
    }
    shown = [name for name in SHOWN_ORDER if name in status.measurements]
    return [Gauge(name, **status.measurements[name], **limits.get(name, {})) for name in shown]
