import pytest

from cellwatch.jobs.sync import sync
from tests.historians import aside, reading, stored

pytestmark = pytest.mark.usefixtures("no_refresh")
TAGS = {
    "needle_vibration": "Room*/Pot_{cell}/Noise",
    "effect_peak_voltage": "Room*/Pot_{cell}/Peak",
    "effect_count": "Room*/Pot_{cell}/Effects",
    "temperature": "Room*/Pot_{cell}/Temp",
}


def tag_block(plant, samples, **settings):
    rows = [(f"Room1/Pot_{tag}", f"2024-03-{time}", *rest) for tag, time, *rest in samples]
    plant.table("history", "tag VARCHAR(50), stamp VARCHAR(20), val REAL, q INTEGER", rows)
    columns = {"tag": "tag", "time": "stamp", "value": "val", "quality": "q"}
    return plant.block(table="history", columns=columns, tags=TAGS, good_quality=[192], **settings)


def test_each_indicator_is_gathered_by_its_own_rule_from_good_samples(any_plant, empty):
    values = {"Noise": (10, 20, 0), "Peak": (30, 12, 0), "Effects": (1, 2, 0), "Temp": (950, 955, 0)}
    samples = [(f"0101/{tag}", f"01 0{at}:00", value, 192) for tag in values for at, value in enumerate(values[tag])]
    samples += [("0101/Temp", "01 09:00", 999, 0), ("0101/Anode/Temp", "01 10:00", 900, 192)]
    sync(service := reading(empty, tag_block(any_plant, samples)))
    assert stored(service, *TAGS) == [("0101", "2024-03-01T00:00", 15, 30, 3, 955)]
    assert aside(service)["temperature", "bad_quality"] == 1


def test_shifts_follow_the_plants_calendar_and_a_rule_can_be_replaced(plant, empty):
    samples = [("1/Effects", time, count, 192) for count, time in enumerate(["01 21:00", "02 07:59", "02 08:00"], 1)]
    block = tag_block(plant, samples, gather="shift", rules={"effect_count": "last"})
    sync(service := reading(empty, block, shifts=["08:00", "20:00"]))
    assert stored(service, "effect_count") == [("1", "2024-03-01T20:00", 2), ("1", "2024-03-02T08:00", 3)]


def test_a_value_that_is_later_marked_bad_is_cleared(plant, empty):
    sync(service := reading(empty, tag_block(plant, [("1/Temp", "01 08:00", 950, 192)])))
    plant.run("UPDATE history SET q = 0")
    sync(service)
    assert stored(service, "temperature") == [("1", "2024-03-01T00:00", None)]


@pytest.mark.parametrize("full", [True, False])
def test_a_day_that_the_historian_has_half_purged_keeps_its_sum(plant, empty, large, full):
    samples = [("1/Effects", f"0{day} {hour}:00", 1, 192) for day in (1, 2) for hour in (10, 20)]
    sync(service := reading(empty, tag_block(plant, samples)))
    plant.run("DELETE FROM history WHERE stamp < '2024-03-01 12'").run("UPDATE history SET val = 2")
    sync(service, full)
    assert [row[2] for row in stored(service, "effect_count")] == [2, 4]


def test_a_narrow_table_may_have_the_cell_in_a_column(plant, empty):
    plant.table("lab", "pot, item, day, result", [(7, "CR", "2024-03-01 09:37", "2,41"), (7, "Fe", "2024-03-01", 1)])
    columns = {"cell": "pot", "tag": "item", "time": "day", "value": "result"}
    sync(service := reading(empty, plant.block(table="lab", columns=columns, tags={"molecular_ratio": "CR"})))
    assert stored(service, "molecular_ratio") == [("7", "2024-03-01T00:00", 2.41)]
