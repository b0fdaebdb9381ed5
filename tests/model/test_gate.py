from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cellwatch.jobs.training_words import outcome
from cellwatch.model import gate
from cellwatch.model.examples import gather
from cellwatch.model.training import train
from tests.model.plants import accuracy, day, labels_of, plant, swapped

CARELESS = {
    "guesses": lambda labels: labels.assign(label=np.random.default_rng(0).choice(list("HFL"), len(labels))),
    "all F": lambda labels: labels.assign(label="F"),
    "swapped": swapped,
}


@pytest.fixture
def settled(readings):
    return labels_of(readings[readings["time"] < day(70)], 150, settled=True)


@pytest.fixture
def night(readings):
    """Right labels of one day, with ids from 1000 times its number."""
    return lambda number, count=10, **columns: labels_of(
        readings[readings["time"] == day(number)], count, number, first_id=1000 * number, **columns
    )


@pytest.fixture
def hear(readings, model):
    def admitted(*parts, serving=model.lineage):
        labelled = gather([readings], pd.concat(parts), 0).seen_through(model.views)
        admission = gate.admit(labelled, serving, 0)
        return labelled.labels.assign(held_back=admission.held_back, outdated=admission.outdated), admission

    return admitted


@pytest.mark.parametrize("spoil", CARELESS.values(), ids=CARELESS)
def test_a_careless_night_stays_out_while_later_honest_nights_get_in(hear, settled, night, spoil):
    heard, _ = hear(settled, spoil(night(70, 30)), *(night(number) for number in range(71, 78)))
    assert (heard["held_back"] == (heard["time"] == day(70))).all()
    assert not heard["outdated"].any()


def test_one_careless_operator_does_not_shut_out_the_others(hear, settled, night):
    careless = swapped(night(70, 30, operator="poor")).assign(id=range(500, 530))
    heard, _ = hear(settled, night(70), careless)
    assert (heard["held_back"] == (heard["operator"] == "poor")).all()


def test_two_files_of_one_day_are_judged_apart(hear, settled, night):
    first, second = day(80) + pd.Timedelta(hours=1), day(80) + pd.Timedelta(hours=2)
    heard, _ = hear(settled, swapped(night(70, 30, entered_at=first)), night(71, 30, entered_at=second))
    assert (heard["held_back"] == (heard["entered_at"] == first)).all()


def test_labels_that_trickle_in_are_held_back_once_they_cause_a_loss(hear, settled, readings, monkeypatch):
    monkeypatch.setattr(gate, "_BATCH", 1000)
    wrong = swapped(labels_of(readings[readings["time"] < day(70)], 300, 1, first_id=500))
    heard, admission = hear(settled, wrong)
    assert admission.figures["loss"] > admission.figures["noise"]
    assert (heard["held_back"] == ~heard["settled"]).all()


def test_settled_labels_of_a_single_cell_can_still_judge(hear, readings, night):
    one_cell = labels_of(readings[readings["cell"] == "0101"][:70], 70, settled=True)
    heard, admission = hear(one_cell, night(80, 30))
    assert admission.figures["loss"] is not None
    assert not heard["held_back"].any()


def test_confirmed_labels_pass_the_gate(hear, settled, night):
    heard, _ = hear(settled, swapped(night(70, 30, confirmed=True)))
    assert not heard["held_back"].any()


def test_the_labels_of_a_model_on_trial_judge_nothing(hear, settled, night, model):
    heard, _ = hear(settled, swapped(night(70, 30)), serving=replace(model.lineage, on_trial=True))
    assert not heard["held_back"].any()


def test_when_the_plant_changes_the_old_labels_retire_and_stay_retired(hear, settled, night, model):
    changed = pd.concat(swapped(night(number)) for number in range(70, 78))
    heard, admission = hear(settled, changed)
    assert admission.figures["plant_changed"]
    assert not heard["held_back"].any()
    assert (heard["outdated"] == (heard["time"] < day(70))).all()
    next_night = replace(model.lineage, labels_since=admission.since)
    later, admission = hear(settled, changed.assign(settled=True), swapped(night(78)), serving=next_night)
    assert (admission.used == (later["time"] >= day(70))).all()


@pytest.mark.parametrize("spoil", [CARELESS["guesses"], CARELESS["all F"]])
def test_weeks_of_carelessness_are_no_change_of_the_plant(hear, settled, night, spoil):
    heard, _ = hear(settled, spoil(pd.concat(night(number, 20) for number in range(70, 84))))
    assert not heard["outdated"].any()


def test_one_swapped_file_is_no_change_of_the_plant_however_many_days_it_spans(hear, settled, night):
    file = pd.concat(swapped(night(number, entered_at=day(80))) for number in range(70, 78))
    heard, _ = hear(settled, file)
    assert (heard["held_back"] == ~heard["settled"]).all()
    assert not heard["outdated"].any()


def test_one_operator_who_always_swaps_is_no_change_of_the_plant(hear, settled, night):
    poor = pd.concat(swapped(night(number, 25, operator="poor")) for number in range(70, 78))
    others = pd.concat(night(number, 3) for number in range(70, 78))
    heard, _ = hear(settled, poor, others.assign(id=others["id"] + 500))
    assert not heard["outdated"].any()


def test_a_careless_night_is_refused_but_does_not_freeze_the_model(readings, labels, night, model):
    given = pd.concat([labels.assign(settled=True), swapped(night(70, 30, entered_at=day(95)))])
    refused = train([readings], given, serving=model)
    assert not refused.accepted
    assert outcome(refused, 2, serves=False).startswith("Model 2 was refused, and the serving model stays. 30 new")
    held_back = refused.verdicts.query("not settled")
    assert (len(held_back), set(held_back["reason"])) == (30, {"held_back"})
    after_a_withdrawal = train([readings], given[1:], serving=model)
    assert after_a_withdrawal.accepted
    assert accuracy(after_a_withdrawal.model, plant(seed=1)) > 0.8
