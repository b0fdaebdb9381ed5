from datetime import timedelta

import pytest

from cellwatch.plant.layout import Layout, Scope
from cellwatch.plant.life import Event, StageChange, phases
from cellwatch.plant.potline import Potline
from cellwatch.plant.ranges import PAPER_RANGES, Range
from tests.support import at, daily_readings


def day(number):
    return at(f"2026-05-{number:02}")


def potline(*ranges, changes=(), events=()):
    return Potline(Layout(), [*PAPER_RANGES.values(), *ranges], list(phases(changes, timedelta(days=2))), events)


def week(cells=("1101",), **values):
    return daily_readings(cells, days=7, end=day(7), **values)


def flagged_days(line, readings):
    flags = line.flags(line.annotate(readings))
    return {cell: [(time - day(1)).days + 1 for time in times] for cell, times in flags.groupby("cell")["time"]}


@pytest.mark.parametrize(
    ("sample", "flagged"),
    [
        ((935, 2.56, 245, 200), {"temperature", "molecular_ratio"}),
        ((918, 2.65, 245, 200), {"molecular_ratio"}),
        ((922, 2.36, 265, 140), {"metal_level", "bath_level"}),
        ((916, 2.30, 225, 150), set()),
        ((929, 2.54, 260, 240), set()),
        ((float("nan"),) * 4, set()),
    ],
)
def test_the_papers_samples_are_flagged_and_values_on_a_limit_are_not(sample, flagged):
    values = dict(zip(["temperature", "molecular_ratio", "metal_level", "bath_level"], sample, strict=True))
    line = potline()
    assert set(line.flags(line.annotate(week(**values)))["indicator"]) == flagged


def test_a_range_holds_from_its_date_until_it_is_ended():
    line = potline(Range("temperature", 900, 910, "engineer", since=day(3), until=day(5), id=1))
    assert flagged_days(line, week()) == {"1101": [3, 4]}


def test_a_narrower_range_wins_over_a_newer_one():
    line = potline(
        Range("temperature", 900, 950, "engineer", Scope("cell", "1101"), id=1),
        Range("temperature", 900, 910, "engineer", Scope("section", "1-1"), since=day(7), id=2),
        Range("temperature", 900, 950, "engineer", id=3),
    )
    assert flagged_days(line, week(["1101", "1102", "1201"])) == {"1102": [7]}


def test_a_range_is_provisional_until_the_config_or_an_engineer_sets_it():
    line = potline(Range("temperature", 900, 910, "config"), Range("temperature", 900, 950, "fitted", id=1))
    flags = line.flags(line.annotate(week(metal_level=300.0)))
    assert flags.groupby("indicator")["provisional"].all().to_dict() == {"metal_level": True, "temperature": False}


def test_a_young_cell_may_run_hot_and_a_stopped_one_has_no_flags():
    changes = [StageChange("1101", day(2), "stopped"), StageChange("1101", day(4), "start-up")]
    assert flagged_days(potline(changes=changes), week(temperature=947.0)) == {"1101": [1, 6, 7]}
    assert flagged_days(potline(changes=changes), week(temperature=990.0)) == {"1101": [1, 4, 5, 6, 7]}


def test_a_restart_and_a_planned_change_each_begin_an_era():
    changes = [StageChange("1101", day(2), "stopped"), StageChange("1101", day(3), "start-up")]
    annotated = potline(changes=changes, events=[Event("change", day(7))]).annotate(week())
    assert annotated["era"].tolist() == [0, 0, 1, 1, 1, 1, 2]
    assert annotated["ordinary"].tolist() == [True, False, False, False, True, True, True]


def test_a_start_up_that_the_historian_reports_lasts_as_long_as_it_says():
    annotated = potline(changes=[StageChange("1101", day(2), "start-up", from_source=True)]).annotate(week())
    assert annotated["stage"].tolist() == ["running"] + ["start-up"] * 6


def test_an_outage_keeps_its_flags_but_is_not_learnt_from():
    line = potline(events=[Event("outage", day(2), day(4), Scope("room", "1"))])
    readings = week(["1101", "2101"], temperature=900.0)
    assert line.annotate(readings).groupby("cell")["ordinary"].sum().to_dict() == {"1101": 5, "2101": 7}
    assert len(flagged_days(line, readings)["1101"]) == 7
