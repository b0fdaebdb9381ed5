"""States, model versions and verdicts put straight into a store, for tests that need no training."""

from datetime import timedelta

import pandas as pd
import time_machine

from cellwatch.jobs.labelling import record_label
from cellwatch.jobs.refresh import refresh
from cellwatch.plant.alerts import Alert
from cellwatch.plant.labels import Label
from cellwatch.plant.layout import Scope
from cellwatch.store import alerts, models, states
from cellwatch.store.frames import insert_frame
from cellwatch.store.tables import utc_now
from tests.support import daily_readings, load, today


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
    usual = {"method": "ssnel", "seed": 0, "accepted": True, "on_trial": False, "content": b"-"}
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


def figures(macro_f1, **others):
    return {
        "macro_f1": macro_f1,
        "macro_f1_interval": [macro_f1 - 0.05, macro_f1 + 0.05],
        "chance": 1 / 3,
        "accuracy": 0.7,
        "confusion": [[8, 2, 0], [5, 40, 5], [0, 0, 0]],
        "labels": 60,
        "rejected": 2,
        "gate": {"new": 0, "held_back": 0, "outdated": 0, "plant_changed": False, "loss": None, "noise": None},
        "operators": {"zhao": {"labels": 12, "agreement": 0.58, "rejected": 2}},
        "random_picks": None,
        "superheat": None,
        "reliance": {"temperature": 0.8, "metal_level": 0.2},
    } | others


def busy_plant(service):
    """A plant with something on every engineer's page. Returns the ids of its two doubted labels, 1101's first."""
    load(service, daily_readings(["1101", "1102", "1201"], days=12, temperature=[921, 922, 925] * 12))
    load(service, daily_readings(["1202"], days=4, end=ago(8)))
    given = [Label(cell, ago(days), "F", "zhao", "dark crust", 9) for cell in ("1101", "1102") for days in range(6)]
    ids = [record_label(service, label) for label in given]
    doubted = [ids[2], ids[8]]
    verdicts = [(n, "removed", "L", "contradicted") if n in doubted else (n, "kept", "F", "agrees") for n in ids]
    add_version(service, figures=figures(0.71))
    add_version(service, verdicts, figures=figures(0.62))
    give_states(service, {"1101": "FFFFFFLL", "1102": "FLLLLLLL", "1201": "FHfLLLFF"})
    with time_machine.travel(ago(1) + timedelta(hours=9)):
        raise_alert(service, "1101", done="=1+1 anode 7 changed")
    return doubted
