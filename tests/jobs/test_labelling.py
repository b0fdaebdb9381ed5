from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest

from cellwatch.errors import CellwatchError
from cellwatch.jobs.labelling import record_label, usable_labels
from cellwatch.plant.labels import Label
from cellwatch.plant.life import Event
from cellwatch.store import labels, life
from tests.support import at, daily_readings, load, today

MORNING = at("2026-05-05 08:00")
LABEL = Label("1101", at("2026-05-05 10:15"), "L", "op1")


@pytest.fixture
def plant(service):
    load(service, daily_readings(end=MORNING))
    return service


def in_force(service):
    with service.store.read() as db:
        return labels.in_force(db)["label"].tolist()


def usable(service):
    with service.store.read() as db:
        return list(usable_labels(service, db)[["time", "label"]].itertuples(index=False, name=None))


def import_label(service, label):
    rows = pd.DataFrame([vars(label)])[["cell", "time", "label", "operator"]]
    with service.store.write() as db:
        return labels.append_unseen(db, rows)


def test_a_label_sent_twice_is_stored_once(plant):
    keyed = replace(LABEL, request_key="form-1")
    first = record_label(plant, keyed)
    assert record_label(plant, LABEL) == first
    assert record_label(plant, replace(keyed, time=LABEL.time + timedelta(seconds=3))) == first
    assert in_force(plant) == ["L"]


def test_a_request_key_cannot_swallow_a_different_label(plant):
    record_label(plant, replace(LABEL, request_key="form-1"))
    with pytest.raises(CellwatchError, match="already used"):
        record_label(plant, replace(LABEL, request_key="form-1", cell="1102"))


@pytest.mark.parametrize(("afterwards", "expected"), [("H", ["H"]), (None, [])])
def test_a_second_import_undoes_no_correction_or_withdrawal(plant, afterwards, expected):
    assert import_label(plant, LABEL) == 1
    record_label(plant, replace(LABEL, label=afterwards))
    assert import_label(plant, LABEL) == 0
    assert in_force(plant) == expected


def test_a_label_waits_for_its_days_reading(plant):
    record_label(plant, replace(LABEL, time=at("2026-05-06 00:10")))
    assert usable(plant) == []
    load(plant, daily_readings(end=at("2026-05-06 08:00")))
    assert usable(plant) == [(at("2026-05-06 08:00"), "L")]


def test_a_label_belongs_to_its_own_shifts_reading_though_another_is_nearer(plant):
    load(plant, daily_readings(days=1, end=at("2026-05-05 16:00")))
    record_label(plant, replace(LABEL, time=at("2026-05-05 15:50")))
    assert usable(plant) == [(MORNING, "L")]


def test_an_operators_later_label_of_a_reading_replaces_the_earlier_but_not_a_colleagues(plant):
    record_label(plant, LABEL)
    record_label(plant, replace(LABEL, operator="op2"))
    record_label(plant, replace(LABEL, time=LABEL.time + timedelta(minutes=5), label="F"))
    assert usable(plant) == [(MORNING, "L"), (MORNING, "F")]


def test_a_label_in_an_outage_is_kept_but_not_learnt_from(plant):
    record_label(plant, LABEL)
    with plant.store.write() as db:
        life.add_event(db, Event("outage", at("2026-05-05"), at("2026-05-06")))
    assert (in_force(plant), usable(plant)) == (["L"], [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cell": "01101"}, "no cell 01101"),
        ({"label": "X"}, "H, F or L"),
        ({"time": today() + timedelta(days=2)}, "future"),
        ({"note": "x" * 501}, "500 characters"),
        ({"operator": "a\0b"}, "NUL"),
        ({"superheat": float("nan")}, "between"),
    ],
)
def test_a_bad_label_is_refused_with_its_cause(new_service, change, message):
    service = new_service()
    load(service, daily_readings())
    with pytest.raises(CellwatchError, match=message):
        record_label(service, replace(LABEL, **change))
    assert in_force(service) == []
