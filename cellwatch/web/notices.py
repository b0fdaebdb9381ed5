"""What an operator must know before trusting a page."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from cellwatch.jobs.labelling import usable_labels
from cellwatch.language import _, ngettext
from cellwatch.model.needs import labels_needed
from cellwatch.plant import words
from cellwatch.store import labels, runs, status
from cellwatch.store.tables import utc_now
from cellwatch.web.context import service
from cellwatch.web.formats import ago, local_time
from cellwatch.web.memo import remembered
from cellwatch.web.snapshot import Snapshot

FREQUENT_JOBS = ("sync", "score", "alert")
MISSED_TURNS = 3
LEAST_PATIENCE = timedelta(minutes=2)


class Notice(NamedTuple):
    kind: str  # as for ui.message
    title: str
    text: str
    asks_for_labels: bool = False


def faults(db: Connection) -> Iterator[Notice]:
    """What keeps new readings and states from arriving."""
    finished = {job: runs.last_finished(db, job) for job in FREQUENT_JOBS}
    yield from _idle_worker(db, [run for run in finished.values() if run])
    if (sync := finished["sync"]) and sync.outcome == "failed":
        good = runs.last(db, "sync", "succeeded")
        text = _(
            "New readings may be missing. Last read in full: %(when)s.", when=ago(good.finished_at if good else None)
        )
        yield Notice("error", _("The historian cannot be read."), text)
    if (score := finished["score"]) and score.outcome == "failed":
        yield Notice("error", _("Scoring has failed."), _("New readings get no state. Ranges are still checked."))


def caveats(db: Connection, plant: Snapshot) -> Iterator[Notice]:
    """Why the states say less than they seem to."""
    if plant.is_mostly_stale:
        text = _("The newest is from %(time)s. Stale cells may be in any state.", time=local_time(plant.newest))
        yield Notice("error", _("Most cells have no fresh readings."), text)
    if count := plant.cells_in_outage:
        title = ngettext("An outage affects %(num)s cell.", "An outage affects %(num)s cells.", count)
        yield Notice("warning", title, _("These are left off the visit list until it ends."))
    if plant.on_trial:
        text = _("It has not yet clearly beaten chance, so its states raise no alerts and ask for no visit.")
        yield Notice("warning", _("The model is on trial."), text, asks_for_labels=True)
    if plant.statuses and not plant.has_model:
        yield _no_model(db)


def _idle_worker(db: Connection, finished: list[runs.Run]) -> Iterator[Notice]:
    patience = max(MISSED_TURNS * timedelta(minutes=service().config.schedule.sync_minutes), LEAST_PATIENCE)
    newest = max((run.finished_at for run in finished if run.finished_at), default=None)
    if newest and utc_now() - newest < patience:
        return
    running = filter(None, (runs.last(db, job, "running") for job in FREQUENT_JOBS))
    if all(map(runs.is_abandoned, running)):
        text = _("Nothing is read or scored until plant IT starts it. Last job: %(when)s.", when=ago(newest))
        yield Notice("error", _("The worker is not running."), text)


def _no_model(db: Connection) -> Notice:
    version = status.version(db), labels.newest_id(db)
    needed = remembered("labels needed", version, lambda: _labels_needed(db))
    if needed:
        wanted = words.listing(_("%(count)s more %(state)s", count=n, state=state) for state, n in needed.items())
        text = _("Ranges are checked, but cells have no state. Labels needed: %(wanted)s.", wanted=wanted)
    elif (run := runs.last_finished(db, "train")) and run.outcome != "waiting":
        text = _("There are enough labels, but the last training gave no usable model. An engineer can see why.")
    else:
        clock = service().config.schedule.train_at.strftime("%H:%M")
        text = _("There are enough labels. Training will use them by %(clock)s.", clock=clock)
    return Notice("warning", _("No model yet."), text, asks_for_labels=bool(needed))


def _labels_needed(db: Connection) -> dict[str, int]:
    return labels_needed(usable_labels(service(), db)["label"].value_counts().to_dict())
