from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from cellwatch.language import speaking
from cellwatch.plant import words
from cellwatch.plant.layout import Layout
from cellwatch.plant.status import CellStatus
from cellwatch.plant.visits import describe_reason, lasted, shared_breaches, visit_list
from cellwatch.plant.wording import Wording

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
DAY = timedelta(days=1)
SWING = {"indicator": "swing", "value": 9.44, "usual": 5.01, "against": "cell", "weight": 0.7}


def cell(name, state="F", chance=0.8, flags=(), age=timedelta(0), **changes):
    time = NOW - age
    scored = state, time, time - 2 * DAY, 3, {state: chance}, "", [SWING], 1
    return replace(CellStatus(name, "running", False, time, time + 2 * DAY, {}, list(flags), *scored), **changes)


def hot(value=930, readings=1):
    since = int((NOW - (readings - 1) * DAY).timestamp())
    limits = {"lower": 916, "upper": 929, "provisional": False}
    return {"indicator": "temperature", "value": value, "time": 0, "since": since, "readings": readings, **limits}


def visits(*statuses, alarming=("L",), on_trial=False):
    return visit_list(statuses, NOW, alarming, on_trial, Layout())


def listed(*statuses, **options):
    return [visit.status.cell for visit in visits(*statuses, **options)]


def test_alarms_come_first_then_broken_ranges_then_silent_cells():
    statuses = [
        cell("1", age=4 * DAY),
        cell("2", flags=[hot(931, readings=2)]),
        cell("3", flags=[hot(945)]),
        cell("4", "L", chance=0.6),
        cell("5", "L", chance=0.9),
        cell("6"),
    ]
    assert listed(*statuses) == ["5", "4", "3", "2", "1"]


@pytest.mark.parametrize(
    "noise",
    [
        cell("1", flags=[hot(930)]),
        cell("1", "H"),
        cell("1", "L", doubt="unsure"),
        cell("1", "L", stage="start-up"),
        cell("1", "L", flags=[hot(960)], stage="stopped"),
        cell("1", "L", flags=[hot(960)], outage=True),
        cell("1", "L", age=40 * DAY),
    ],
)
def test_the_list_is_not_padded_with_noise(noise):
    assert listed(noise, cell("2"), cell("3")) == []


def test_a_doubtful_alarm_and_a_slight_breach_together_ask_for_a_visit():
    assert listed(cell("1", "L", doubt="unsure", flags=[hot(930)])) == ["1"]


def test_a_model_on_trial_lists_no_cell_by_itself():
    assert listed(cell("1", "L"), cell("2", "L", flags=[hot(930)]), on_trial=True) == ["2"]


def test_the_plant_chooses_which_states_alarm():
    assert listed(cell("1", "L"), cell("2", "H"), alarming=["H"]) == ["2"]


def test_a_dead_historian_does_not_list_every_cell_as_silent():
    assert listed(cell("1", age=4 * DAY), cell("2", age=4 * DAY), cell("3")) == []


def test_a_breach_that_a_section_shares_is_said_once():
    section = [cell(f"110{number}", flags=[hot(935, readings=3)]) for number in range(6)]
    statuses = [*section, cell("1107", "L"), cell("1201", flags=[hot(935, readings=3)])]
    assert listed(*statuses) == ["1107", "1201"]
    [breach] = shared_breaches(statuses, NOW, Layout())
    assert (breach.section, breach.indicator, breach.side, breach.cells, breach.of_cells) == (
        "1-1",
        "temperature",
        "high",
        6,
        7,
    )


@pytest.mark.parametrize(
    ("flags", "reason", "further"),
    [
        ([], "Swing lately 9.4\xa0mV, usually 5.0", 0),
        ([hot(930)], "Swing lately 9.4\xa0mV, usually 5.0", 1),
        ([hot(941)], "Temperature 941\xa0°C, above 929", 0),
        ([hot(901)], "Temperature 901\xa0°C, below 916", 0),
    ],
)
def test_an_alarm_is_explained_by_a_clear_breach_or_else_by_the_model(flags, reason, further):
    [visit] = visits(cell("1", "L", flags=flags))
    assert (visit.reason(), visit.further_flags, lasted(visit.since, NOW)) == (reason, further, "2 days")


def test_a_small_count_keeps_a_decimal():
    effects = SWING | {"indicator": "effect_count", "value": 0.4, "usual": 0.1}
    assert describe_reason(effects) == "Anode effects lately 0.4, usually 0.1"


def test_a_spell_longer_than_the_look_back_is_not_given_an_exact_length():
    assert lasted(NOW - 33 * DAY, NOW) == "over 30 days"


@pytest.mark.parametrize(
    ("value", "indicator", "text"),
    [
        (930, "temperature", "930"),
        (929.4, "temperature", "929.4"),
        (2.3, "molecular_ratio", "2.30"),
        (None, "swing", "–"),
    ],
)
def test_a_value_shows_the_decimals_that_matter(value, indicator, text):
    assert words.number(value, indicator) == text


def test_the_plants_wording_in_any_language_beats_the_default():
    wording = Wording({"H.word": {"zh": "过热度高"}, "L.word": {"zh": "过热度低", "en": "Cold"}})
    assert [wording[f"{state}.word"] for state in "HFL"] == ["过热度高", "Normal", "Cold"]
    with speaking("zh"):
        assert [wording[f"{state}.word"] for state in "HFL"] == ["过热度高", "正常", "过热度低"]
