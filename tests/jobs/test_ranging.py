from dataclasses import replace
from datetime import timedelta

import pytest

from cellwatch.errors import CellwatchError
from cellwatch.jobs import ranging
from cellwatch.jobs.history import load_potline
from cellwatch.plant.layout import Scope
from cellwatch.plant.ranges import PAPER_RANGES, Range
from cellwatch.store import audit, ranges, readings, status
from cellwatch.store.tables import utc_now
from tests.support import daily_readings, load, today

CELLS = ["1101", "1102", "1201"]
COOL = Range("temperature", 910, 920, "engineer", author="wang")  # every made-up reading is 922


@pytest.fixture
def plant(new_service):
    service = new_service()
    load(service, daily_readings(CELLS, days=10))
    return service


def flags(service):
    with service.store.read() as db:
        potline = load_potline(service, db)
        return potline.flags(potline.annotate(readings.load(db)))


def standing(service, indicator="temperature"):
    with service.store.read() as db:
        every = ranging.standing(load_potline(service, db), utc_now())
    return [each for each in every if each.entry.indicator == indicator]


def actions(service):
    with service.store.read() as db:
        return [(row.who, row.action) for row in reversed(audit.newest(db, 20))]


def newest_id(service):
    with service.store.read() as db:
        return ranges.all_entries(db)[-1].id


def test_a_range_flags_its_scope_from_its_date_and_shows_at_once(service):
    load(service, daily_readings(CELLS, days=10))
    ranging.set_range(service, replace(COOL, scope=Scope("section", "1-1"), since=today() - timedelta(days=2)))
    assert flags(service).groupby("cell").size().to_dict() == {"1101": 3, "1102": 3}
    with service.store.read() as db:
        assert [each.cell for each in status.of_all(db) if each.flags] == ["1101", "1102"]
    assert actions(service) == [("wang", "range.set")]


def test_a_range_sent_twice_is_stored_once(plant):
    ranging.set_range(plant, COOL)
    ranging.set_range(plant, COOL)
    assert len(actions(plant)) == 1


def test_the_preview_counts_what_saving_then_flags_and_stores_nothing(plant):
    ranging.set_range(plant, replace(COOL, upper=930, scope=Scope("cell", "1201")))
    preview = ranging.preview(plant, COOL)
    assert (preview.before, preview.after, len(preview.values), preview.outranked_cells) == ((0, 0), (20, 2), 30, 1)
    assert flags(plant).empty
    ranging.set_range(plant, COOL)
    assert len(flags(plant)) == preview.after.readings


def test_a_range_for_next_week_is_previewed_on_recent_readings_and_flags_nothing_yet(plant):
    later = replace(COOL, since=today() + timedelta(days=7))
    assert ranging.preview(plant, later).after.readings == 30
    ranging.set_range(plant, later)
    assert flags(plant).empty
    assert standing(plant)[0].entry.origin == "paper"


def test_a_range_for_next_week_takes_over_from_one_that_is_entered_meanwhile(plant):
    ranging.set_range(plant, replace(COOL, since=today() + timedelta(days=7)))
    ranging.confirm_range(plant, PAPER_RANGES["temperature"], "li")
    load(plant, daily_readings(["1101"], days=2, end=today() + timedelta(days=7)))
    assert flags(plant)["time"].tolist() == [today() + timedelta(days=7)]


def test_the_preview_reads_a_bounded_span_and_sample(new_service, monkeypatch):
    service = new_service()
    load(service, daily_readings([str(1101 + number) for number in range(10)], days=200))
    monkeypatch.setattr(ranging, "PREVIEW_READINGS", 200)
    preview = ranging.preview(service, COOL)
    assert (preview.cells, preview.sampled_cells, len(preview.values)) == (10, 5, 5 * 31)


def test_an_empty_store_can_be_previewed(new_service):
    assert ranging.preview(new_service(), COOL).after == (0, 0)


def test_an_entry_that_hides_the_config_says_so(new_service):
    service = new_service(ranges={"temperature": [915, 930]})
    assert ranging.preview(service, COOL).configured.upper == 930
    ranging.set_range(service, COOL)
    ranging.set_range(service, replace(COOL, stage="start-up"))
    assert [each.overridden_config and each.overridden_config.upper for each in standing(service)] == [930, None]


def test_an_ended_range_keeps_its_past_flags_and_a_withdrawn_one_does_not(plant):
    ranging.set_range(plant, COOL)
    ranging.end_range(plant, newest_id(plant), "li")
    assert (standing(plant)[0].entry.origin, len(flags(plant))) == ("paper", 30)
    ranging.end_range(plant, newest_id(plant), "li", withdraw=True)
    ranging.end_range(plant, newest_id(plant), "li")
    assert flags(plant).empty
    assert actions(plant)[1:] == [("li", "range.end"), ("li", "range.withdraw")]


def test_confirming_makes_a_range_firm_and_leaves_the_time_of_an_ended_one_alone(plant):
    ranging.set_range(plant, COOL)
    ranging.end_range(plant, newest_id(plant), "wang")
    for _ in range(2):
        ranging.confirm_range(plant, PAPER_RANGES["temperature"], "li")
    entry = standing(plant)[0].entry
    assert (entry.lower, entry.upper, entry.provisional, entry.author) == (916, 929, False, "li")
    assert len(flags(plant)) == 30
    assert actions(plant).count(("li", "range.confirm")) == 1


def test_limits_that_are_no_longer_in_force_cannot_be_confirmed(plant):
    with pytest.raises(CellwatchError, match="has changed"):
        ranging.confirm_range(plant, replace(PAPER_RANGES["temperature"], upper=950), "li")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lower": 920}, "below the upper"),
        ({"upper": float("inf")}, "must be a number"),
        ({"lower": float("nan")}, "must be a number"),
        ({"lower": 91, "upper": 92}, "Check the unit"),
        ({"upper": 9295}, "between 0 and 1100"),
        ({"scope": Scope("cell", "101")}, "no cell 101"),
        ({"scope": Scope("section", "9-9")}, "no section 9-9"),
        ({"since": today() + timedelta(days=400)}, "a year ahead"),
    ],
)
def test_a_senseless_range_is_refused_with_its_cause(plant, change, message):
    with pytest.raises(CellwatchError, match=message):
        ranging.set_range(plant, replace(COOL, **change))
    assert actions(plant) == []
