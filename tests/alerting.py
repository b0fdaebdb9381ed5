"""A potline whose cells' statuses a test sets day by day, on a clock that it moves."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import time_machine

from cellwatch.jobs.alert import alert
from cellwatch.plant.status import CellStatus
from cellwatch.store import alerts, runs, status
from cellwatch.store.tables import utc_now

DAY = timedelta(days=1)
START = datetime(2026, 3, 1, tzinfo=UTC)


def cells_of(section, count):
    return [f"{section}{number + 1:02}" for number in range(count)]


def fresh(cell, state="F", temperature=950, provisional=False, readings=1, **changes):
    """A status read just now, against a range of 940 to 960."""
    now = utc_now()
    measured = {"value": temperature, "time": int(now.timestamp())}
    limits = {"indicator": "temperature", "lower": 940, "upper": 960, "provisional": provisional}
    flag = measured | limits | {"since": measured["time"], "readings": readings}
    known = CellStatus(
        *(cell, "running", False, now, now + 2.5 * DAY, {"temperature": measured}),
        [] if 940 <= temperature <= 960 else [flag],
        *(state, now, now, readings, {"H": 0.1, "F": 0.1, "L": 0.1, state: 0.8}, "", [], 1),
    )
    return replace(known, **changes)


class Line:
    def __init__(self, service, clock):
        self.service, self.clock, self.statuses = service, clock, {}

    def after(self, span, *statuses):
        """Moves the clock, takes each of `statuses` (a cell, or the arguments of `fresh`), and runs the alert job."""
        self.clock.shift(span)
        for given in statuses:
            made = fresh(**given) if isinstance(given, dict) else fresh(given)
            self.statuses[made.cell] = made
        with self.service.store.write() as db:
            status.replace(db, list(self.statuses.values()), status.version(db))
        self.message = alert(self.service)
        return self.open()

    def day(self, cell="1101", **given):
        return self.after(DAY, {"cell": cell, **given})

    def day_of(self, cells, low=()):
        return self.after(DAY, *({"cell": cell, "state": "L" if cell in low else "F"} for cell in cells))

    def ran(self, job, outcome, message=""):
        with self.service.store.write() as db:
            runs.finish(db, runs.claim(db, job, "schedule", "host"), outcome, message)

    def open(self):
        return self.read(alerts.open_now)

    def get(self, found):
        return self.read(alerts.get, found.id)

    def actions(self, found):
        return [step.action for step in self.read(alerts.steps_of, found.id)]

    def read(self, query, *arguments):
        with self.service.store.read() as db:
            return query(db, *arguments)


@contextmanager
def line_of(service, start=START):
    with time_machine.travel(start, tick=False) as clock:
        yield Line(service, clock)
