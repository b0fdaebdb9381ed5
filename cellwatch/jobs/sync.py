"""The sync job: every historian in turn, whatever becomes of the others."""

import logging
import time
from datetime import timedelta

from cellwatch.config.historian import FILES, Historian
from cellwatch.errors import CellwatchError
from cellwatch.jobs.refresh import refresh
from cellwatch.jobs.service import Service
from cellwatch.jobs.source_sync import SourceSync
from cellwatch.language.messages import Message, joined
from cellwatch.sources import historian
from cellwatch.sources.connection import explain
from cellwatch.sources.normalise import MOST_AHEAD
from cellwatch.store import early_rows, health, intake
from cellwatch.store.tables import utc_now

FULL_PASS_BUDGET = timedelta(minutes=20)  # well inside the job's time limit; the rest is left to the next sync

log = logging.getLogger(__name__)


def sync(service: Service, full: bool = False) -> str:
    blocks, deadline = service.config.historian, time.monotonic() + FULL_PASS_BUDGET.total_seconds()
    with service.store.write() as db:
        health.follow_config(db, [block.name for block in blocks])
    outcomes = [_sync_source(service, block, full, deadline) for block in blocks]
    release_due_rows(service)
    refresh(service, fit_ranges=loads_are_complete(service))
    message = joined(sentence for _, sentence in outcomes) or Message("The config has no [[historian]] block to read.")
    if not all(succeeded for succeeded, _ in outcomes):
        raise CellwatchError(message)
    return message


def release_due_rows(service: Service) -> None:
    """Imported rows that were ahead of their time. A historian's are simply read again."""
    due_by = utc_now() + MOST_AHEAD
    with service.store.read() as db:
        due = early_rows.due(db, due_by)
    if len(due):
        intake.save(service.store, FILES, due, blank_keeps=True)
        with service.store.write() as db:
            early_rows.release(db, due_by)


def loads_are_complete(service: Service) -> bool:
    """False while some historian's first load is half done, which would be a poor basis for limits."""
    with service.store.read() as db:
        reached = [health.progress(db, block.name) for block in service.config.historian]
    return not any(progress.get("pending") and not progress.get("passed_at") for progress in reached)


def _sync_source(service: Service, block: Historian, full: bool, deadline: float) -> tuple[bool, str]:
    try:
        with historian.opened(block, service.config) as reader:
            summary = SourceSync(service, reader).run(full, deadline)
    except Exception as error:
        cause = explain(error, block)
        with service.store.write() as db:
            health.record_failure(db, block.name, cause)
        log.debug("%s failed.", block.name, exc_info=True)
        sentence = cause if cause.endswith(".") else joined([cause, "."], "")  # the next source's follows it
        return False, Message("%(name)s failed: %(why)s", name=block.name, why=sentence)
    with service.store.write() as db:
        health.record_success(db, block.name)
    return True, joined([block.name, summary], ": ")
