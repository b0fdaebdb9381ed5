"""Who changed what, in words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row

from cellwatch.language import N_, _, ngettext
from cellwatch.plant import words
from cellwatch.plant.layout import Scope
from cellwatch.store import audit
from cellwatch.web.engineering.forms import id_argument, scope_name
from cellwatch.web.formats import local_time

STAGE_NAMES = {"start-up": N_("Start-up"), "running": N_("Running"), "stopped": N_("Stopped")}
EVENT_NAMES = {"outage": N_("Outage"), "change": N_("Planned change")}
ROLE_NAMES = {
    "viewer": N_("Viewer"),
    "operator": N_("Operator"),
    "engineer": N_("Engineer"),
    "admin": N_("Administrator"),
}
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
ALL_DEEDS = DEEDS | {
    "label.confirm": N_("Confirmed a label"),
    "label.correct": N_("Corrected a label"),
    "label.withdraw": N_("Withdrew a label"),
    "import.readings": N_("Imported readings"),
    "import.labels": N_("Imported labels"),
    "readings.withdraw": N_("Withdrew readings"),
    "job.request": N_("Asked for a job"),
    "user.add": N_("Added a user"),
    "user.role": N_("Changed a role"),
    "user.password": N_("Changed a password"),
    "user.enable": N_("Enabled a user"),
    "user.disable": N_("Disabled a user"),
    "token.add": N_("Added a token"),
    "token.revoke": N_("Revoked a token"),
    "store.restore": N_("Restored a backup"),
    "sign_in": N_("Signed in"),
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
    return page_of(db, actions, count, id_argument("changes_before"))


def page_of(db: Connection, actions: list[str], count: int, before: int | None) -> Changes:
    found = audit.newest(db, count + 1, before, actions)
    return Changes([_in_words(row) for row in found[:count]], found[count - 1].id if len(found) > count else None)


def deed(action: str) -> str:
    return _(ALL_DEEDS.get(action, action))


def _in_words(row: Row) -> Change:
    return Change(row.time, row.who, deed(row.action), " · ".join(_parts(row.details)))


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
    if times := [details[name] for name in ("time", "first", "last") if name in details]:
        yield " – ".join(local_time(datetime.fromisoformat(time)) for time in times)
    yield from (details[name] for name in ("name", "operator", "file", "source", "job", "address") if name in details)
    if values := [details[name] for name in ("was", "role", "label") if name in details]:
        yield " → ".join(_(ROLE_NAMES.get(value, value)) for value in values)
    if "count" in details:
        yield ngettext("%(num)s reading", "%(num)s readings", int(details["count"]))
    if "new" in details:
        yield _("%(new)s new, %(corrected)s corrected", new=details["new"], corrected=details["corrected"])
    yield from (f"“{details[name]}”" for name in ("reason", "note", "text") if name in details)
