"""Jobs that go wrong in the ways that real ones can. A child process imports them by name."""

import os
import time

from cellwatch.errors import CellwatchError
from cellwatch.store import facts, runs


def note_process(service):
    with service.store.write() as db:
        facts.put(db, "process", os.getpid())
    return "Noted."


def hang(service):
    time.sleep(600)


def crash(service):
    os._exit(9)


def fail(service):
    raise OSError("No space left on device")


def refuse(service):
    raise CellwatchError("There is no cell %(cell)s.", cell="100%")


def write_after_losing_the_lease(service):
    with service.store.write() as db:
        runs.finish(db, runs.last(db, "sync", "running").id, "failed", "Taken over.")
    return note_process(service)
