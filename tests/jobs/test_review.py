from datetime import timedelta

import pytest

from cellwatch.errors import CellwatchError
from cellwatch.jobs import review
from cellwatch.jobs.labelling import record_label
from cellwatch.jobs.train import training_labels
from cellwatch.plant.labels import Label
from cellwatch.store import audit
from cellwatch.store import review as stored
from tests.engineering import add_version, ago
from tests.support import daily_readings, load


@pytest.fixture
def label_ids(service):
    """Twelve labels F by zhao, of which the newest training rejects the first three."""
    load(service, daily_readings(days=20, temperature=[922] * 19 + [935] + [922] * 20))
    given = [Label("1101", ago(days), "F", "zhao", note="dark crust", superheat=9) for days in range(12)]
    ids = [record_label(service, label) for label in given]
    add_version(service, [(each, "removed", "H", "contradicted") for each in ids])
    rejected = [(each, "removed", "L", "contradicted") for each in ids[:3]]
    add_version(service, rejected + [(each, "kept", "F", "agrees") for each in ids[3:]])
    return ids


def doubted(service, **page):
    with service.store.read() as db:
        return stored.doubted(db, **{"count": 10} | page)["id"].tolist()


def agreement(service):
    with service.store.read() as db:
        [zhao] = review.agreements(db)
    return zhao


def test_the_newest_trainings_doubts_are_listed_page_by_page(service, label_ids):
    assert doubted(service, count=2) == [label_ids[2], label_ids[1]]
    assert doubted(service, before=label_ids[1]) == [label_ids[0]]


def test_a_settled_label_leaves_the_list_and_is_trusted_under_its_operators_name(service, label_ids):
    for label_id, state in zip(label_ids, ["F", "L", None], strict=False):
        review.settle(service, label_id, state, "wang")
        review.settle(service, label_id, state, "wang")
    assert doubted(service) == []
    with service.store.read() as db:
        trusted = training_labels(service, db).query("confirmed")
        assert len(stored.settled(db, 10, review.RECENT_LABELS)) == 3
    assert trusted[["label", "operator", "note", "superheat", "confirmed_by"]].values.tolist() == [
        ["F", "zhao", "dark crust", 9, "wang"],
        ["L", "zhao", "dark crust", 9, "wang"],
    ]


def test_settling_is_in_the_audit_trail_once(service, label_ids):
    for label_id, state in zip(label_ids, ["F", "L", None], strict=False):
        review.settle(service, label_id, state, "wang")
        review.settle(service, label_id, state, "wang")
    with service.store.read() as db:
        trail = [row for row in audit.newest(db, 10) if row.who == "wang"]
    assert [(row.action, row.details.get("was"), row.details.get("label")) for row in trail] == [
        ("label.withdraw", "F", None),
        ("label.correct", "F", "L"),
        ("label.confirm", None, "F"),
    ]


def test_a_label_that_its_operator_has_changed_meanwhile_is_not_overwritten(service, label_ids):
    record_label(service, Label("1101", ago(0), "H", "zhao"))
    with pytest.raises(CellwatchError, match="has changed"):
        review.settle(service, label_ids[0], "F", "wang")


def test_a_confirmation_counts_for_the_operator_and_a_correction_against(service, label_ids):
    assert agreement(service).share == 9 / 12
    review.settle(service, label_ids[0], "F", "wang")
    review.settle(service, label_ids[5], "L", "wang")
    review.settle(service, label_ids[6], None, "wang")
    record_label(service, Label("1102", ago(0), "H", "zhao"))
    assert agreement(service) == review.Agreement(
        "zhao", {"H": 1, "F": 12, "L": 0}, 12, upheld=8, corrected=2, held_back=0
    )


def test_a_case_shows_the_readings_and_labels_around_it(service, label_ids):
    with service.store.read() as db:
        case = review.cases(service, db, stored.doubted(db, 1))[0]
    assert case.times == [ago(days) for days in range(6, -1, -1)]
    assert case.times[case.own] == case.label["time"] == ago(2)
    assert case.values["temperature"][-2:] == [(922, 0), (935, 1)]
    assert "swing" not in case.values
    assert all(abs(other["time"] - ago(2)) <= timedelta(days=7) for other in case.neighbours)
    assert len(case.neighbours) == 9


def test_labels_from_before_a_change_of_the_plant_are_not_doubted_and_count_against_nobody(service, label_ids):
    add_version(service, [(label_ids[0], "removed", "L", "held_back"), (label_ids[1], "removed", "L", "outdated")])
    assert doubted(service) == [label_ids[0]]
    assert (agreement(service).judged, agreement(service).held_back, agreement(service).share) == (0, 1, None)
