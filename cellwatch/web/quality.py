"""Whether the data can be trusted: sources, silent cells, stuck values, and what was set aside."""

from datetime import timedelta
from typing import Any

from flask import Blueprint, render_template, request
from sqlalchemy import Connection

from cellwatch.jobs.history import load_potline, recent
from cellwatch.language import N_
from cellwatch.plant import quality
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.layout import natural_order
from cellwatch.plant.status import LOOK_BACK, CellStatus
from cellwatch.plant.visits import is_mostly_stale
from cellwatch.sources.aside import REASONS
from cellwatch.store import health, readings, set_aside, status
from cellwatch.store.health import SourceHealth
from cellwatch.store.tables import utc_now
from cellwatch.web.access import requires
from cellwatch.web.context import service
from cellwatch.web.memo import remembered
from cellwatch.web.navigation import Link
from cellwatch.web.notices import LEAST_PATIENCE, MISSED_TURNS

PAGE = 100
MOST_PAGES = 1_000_000
LISTED = 200
USUAL_LAG = timedelta(days=2.5)  # until the plant's own readings say how often they come

blueprint = Blueprint("quality", __name__, url_prefix="/engineering/quality")
MENU = [Link("quality.index", N_("Data quality"), role="engineer", group="engineering", order=40)]


@blueprint.context_processor
def words_for_entries() -> dict[str, Any]:
    return {"reasons": REASONS, "indicators": INDICATORS}


@blueprint.get("")
@requires("engineer")
def index() -> str:
    with service().store.read() as db:
        statuses, sources, totals = status.of_all(db), health.of_all(db), set_aside.totals(db)
        stuck, old = remembered("unchanged values", status.version(db), lambda: _unchanged(db, statuses))
    silent = [each for each in statuses if each.condition(utc_now()) == "stale"]
    return render_template(
        "quality/index.html",
        sources=[(source, _standing(source, statuses)) for source in sources],
        cells=len(statuses),
        silent=sorted(silent, key=lambda each: natural_order(each.cell)),
        mostly_silent=is_mostly_stale(statuses, utc_now()),
        has_signals=any(not INDICATORS[name].by_hand for each in statuses for name in each.measurements),
        stuck=stuck,
        old=old,
        totals=totals,
        listed=LISTED,
    )


@blueprint.get("/set-aside", endpoint="set_aside")
@requires("engineer")
def set_aside_entries() -> str:
    page = min(max(request.args.get("page", 1, int), 1), MOST_PAGES)
    kind = {
        name: request.args[name].replace("\0", "") for name in ("source", "field", "reason") if name in request.args
    }
    with service().store.read() as db:
        entries = set_aside.newest(db, PAGE + 1, (page - 1) * PAGE, **kind)
    return render_template("quality/set_aside.html", entries=entries[:PAGE], has_more=len(entries) > PAGE, page=page)


def _unchanged(db: Connection, statuses: list[CellStatus]) -> list[list[quality.Unchanged]]:
    """The longest first. A cell that is stopped, or cut off by an outage, is meant to stand still."""
    values = load_potline(service(), db).annotate(recent(db, readings.load, LOOK_BACK))
    stopped = [each.cell for each in statuses if each.stage == "stopped"]
    values = values[(values["stage"] != "stopped") & ~values["outage"] & ~values["cell"].isin(stopped)]
    found = quality.stuck_values(values), quality.old_samples(values)
    return [sorted(runs, key=lambda run: (run.since, natural_order(run.cell))) for runs in found]


def _standing(source: SourceHealth, statuses: list[CellStatus]) -> str:
    if source.error:
        return "failing"
    missed = MISSED_TURNS * timedelta(minutes=service().config.schedule.sync_minutes) + LEAST_PATIENCE
    if not source.last_success or utc_now() - source.last_success > missed:
        return "unread"
    lag = source.lag(utc_now())
    return "behind" if lag is None or lag > _usual_lag(source, statuses) else "current"


def _usual_lag(source: SourceHealth, statuses: list[CellStatus]) -> timedelta:
    """A laboratory's table is on time for as long as its samples hold."""
    plant = next((each.stale_at - each.time for each in statuses if each.stale_at and each.time), USUAL_LAG)
    names = [name for block in service().config.historian if block.name == source.name for name in block.indicators]
    return max(plant, timedelta(days=min((INDICATORS[name].holds_days for name in names), default=0)))
