from contextlib import suppress

import pandas as pd

from cellwatch.errors import CellwatchError
from cellwatch.jobs.sync import sync
from cellwatch.plant.quality import old_samples, stuck_values
from tests.historians import Plant, reading
from tests.support import daily_readings, load, today
from tests.web.support import text_of


def test_a_repeated_lab_value_is_an_old_sample_and_only_a_signal_is_stuck():
    readings = daily_readings(["1"], 20, swing=3.0, effect_count=0.0, needle_vibration=range(20), temperature=range(20))
    readings = readings.reindex(columns=[*readings, "effect_peak_voltage", "overfeed_count", "underfeed_count"])
    assert [(run.indicator, run.readings) for run in stuck_values(readings)] == [("swing", 20)]
    assert [run.indicator for run in old_samples(readings)] == ["metal_level", "bath_level", "molecular_ratio"]
    assert old_samples(readings.tail(10)) == []


def test_the_page_shows_sources_silent_cells_stuck_values_and_what_was_set_aside(service, client_of, new_database):
    plant = Plant(new_database("sqlite")).wide([(1, "1103", "2024-03-01", 0, 2.5)])
    service = reading(service, plant.block(), plant.block(table="gone"))
    with suppress(CellwatchError):
        sync(service)
    silent = daily_readings(["1102"], end=today() - pd.Timedelta(days=9))
    load(service, pd.concat([daily_readings(["1101", "1104", "1105"], 8, swing=3.0), silent]))
    engineer = client_of(service, "engineer")
    text = text_of(engineer.get("/engineering/quality"))
    assert "daily Its rows are late" in text and "gone Cannot be read" in text and "no such table" in text
    assert "1102" in text.partition("Silent cells")[2].partition("Stuck values")[0]
    assert "1101 Swing" in text.partition("Stuck values")[2]
    assert "0 means that it was not measured 1" in text
    assert "2024-03-01 00:00 1103" in text_of(engineer.get("/engineering/quality/set-aside?reason=zero"))
    assert "Nothing has been set aside" in text_of(engineer.get("/engineering/quality/set-aside?page=" + "9" * 30))


def test_an_empty_plant_does_not_look_healthy(engineer):
    text = text_of(engineer.get("/engineering/quality"))
    assert "No historian has been read" in text and "has a fresh reading" not in text


def test_signals_that_are_stale_or_not_read_are_not_called_fine(service, engineer):
    load(service, daily_readings(end=today() - pd.Timedelta(days=9)))
    text = text_of(engineer.get("/engineering/quality"))
    assert "Not known without fresh readings" in text and "1101" not in text
    load(service, daily_readings())
    assert "so none is checked" in text_of(engineer.get("/engineering/quality"))
