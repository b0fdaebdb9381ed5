"""Who changed what, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection

from cellwatch.language import N_, _
from cellwatch.plant import words
from cellwatch.plant.layout import Scope
from cellwatch.store import audit
from cellwatch.web.engineering.forms import id_argument, scope_name
from cellwatch.web.formats import local_time

STAGE_NAMES = {"start-up": N_("Start-up"), "running": N_("Running"), "stopped": N_("Stopped")}
EVENT_NAMES = {"outage": N_("Outage"), "change": N_("Planned change")}
DEEDS = {
    "range.fit": N_("Fitted a range"),
    "range.set": N_("Set a range"),
    "range.confirm": N_("Confirmed a range"),
    "range.end": N_("Ended a range"),
    "range.withdraw": N_("Withdrew a range"),
    "stage.set": N_("Set a stage"),
    "stage.remove": N_("Removed a stage"),
    "event.add": N_("Entered an event"),
    "event.end": N_("Ended an outage"),
    "event.remove": N_("Removed an event"),
    "model.serve": N_("Chose the serving model"),
    "model.pin": N_("Pinned a model"),
    "model.unpin": N_("Unpinned a model"),
    "wording.set": N_("Changed the wording"),
}


class Change(NamedTuple):
    time: datetime
    who: str
    deed: str
    details: str


@dataclass(frozen=True)
class Changes:
    rows: list[Change]
    older: int | None  # where the next page begins


def changes(db: Connection, subject: str = "", count: int = 10) -> Changes:
    """A page of the changes to a "range", "stage", "event", "model" or "wording", or to any of them."""
    actions = [action for action in DEEDS if action.startswith(subject)]
    found: Sequence[Any] = audit.newest(db, count + 1, id_argument("changes_before"), actions)
    rows = [Change(row.time, row.who, _(DEEDS[row.action]), " · ".join(_parts(row.details))) for row in found[:count]]
    return Changes(rows, found[count - 1].id if len(found) > count else None)


def _parts(details: Mapping[str, Any]) -> Iterator[str]:
    if name := details.get("indicator"):
        yield f"{words.indicator_name(name)} {words.limits(float(details['lower']), float(details['upper']), name)}"
    if "kind" in details:
        yield _(EVENT_NAMES[details["kind"]])
    if "level" in details:
        yield scope_name(Scope(details["level"], details.get("place", "")))
    if "cell" in details:
        yield scope_name(Scope("cell", details["cell"]))
    if "stage" in details:
        yield _(STAGE_NAMES[details["stage"]])
    if "since" in details:
        yield _("from %(time)s", time=local_time(datetime.fromisoformat(details["since"])))
    if "until" in details:
        yield _("until %(time)s", time=local_time(datetime.fromisoformat(details["until"])))
    if "version" in details:
        yield _("Model %(version)s", version=details["version"])
    if "key" in details:
        yield f"{details['key']} ({details['language']})"
    yield from (f"“{details[name]}”" for name in ("reason", "note", "text") if name in details)
