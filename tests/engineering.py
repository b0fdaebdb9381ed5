"""States, model versions and verdicts put straight into a store, for tests that need no training."""

from datetime import timedelta

import pandas as pd

from cellwatch.jobs.refresh import refresh
from cellwatch.plant.alerts import Alert
from cellwatch.plant.layout import Scope
from cellwatch.store import alerts, models, states
from cellwatch.store.frames import insert_frame
from cellwatch.store.tables import utc_now
from tests.support import today


def ago(days):
    return today() - timedelta(days=days)


def give_states(service, letters, live=True):
    """A letter per day up to today for each cell; lower case is unsure, and a space is no state."""
    rows = [
        {"cell": cell, "time": ago(days), "state": letter.upper(), "doubt": "unsure" if letter.islower() else ""}
        for cell, spell in letters.items()
        for days, letter in enumerate(reversed(spell))
        if letter != " "
    ]
    scored = pd.DataFrame(rows).assign(p_H=0.3, p_F=0.4, p_L=0.3, model=1, live=live, scored_at=today())
    with service.store.write() as db:
        insert_frame(db, states.states, scored)
        states.mark_scored(db, states.unscored_spans(db))
    refresh(service)


def add_version(service, verdicts=(), serves=True, **columns):
    """`verdicts` are (label id, verdict, proposed, reason)."""
    judged = pd.DataFrame(list(verdicts), columns=["label_id", "verdict", "proposed", "reason"])
    usual = {"method": "ssnel", "seed": 0, "accepted": True, "on_trial": False, "message": "", "content": b"-"}
    usual |= {"trained_at": utc_now(), "figures": {}, "settings": {}}
    with service.store.write() as db:
        version = models.add(db, judged.assign(p_right=0.2, settled=True), **usual | columns)
        if serves:
            models.serve(db, version)
    return version


def raise_alert(service, cell, done=None):
    """An alert of state L, acknowledged with the note `done`."""
    now = utc_now()
    with service.store.write() as db:
        alert_id = alerts.add(db, Alert("state", "L", Scope("cell", cell), cell[0], now, now, now))
        if done:
            alerts.update(db, [alert_id], acknowledged_at=now, handled_by="zhao", note=done)
            alerts.record(db, [alert_id], "acknowledged", "zhao", done)
    return alert_id
