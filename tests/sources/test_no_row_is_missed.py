"""However rows arrive and syncs are cut short, the store ends as after one clean load."""

from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cellwatch.errors import CellwatchError
from cellwatch.jobs import source_sync
from cellwatch.jobs.sync import sync
from cellwatch.store.database import Store
from tests.historians import Plant, aside, exported, reading

CLOCK_CHANGES = [datetime(2024, 3, 31, 2, 30), datetime(2024, 10, 27, 2, 30)]  # one never occurs, the other twice
times = st.builds(
    lambda change, hours: str(change + timedelta(hours=hours)),
    st.sampled_from(CLOCK_CHANGES),
    st.sampled_from([-49, -24, -3, -1, 0, 1, 21, 22, 24]),
)
values = st.sampled_from([None, 0, 1, 2, 7, 500])
arrivals = st.tuples(st.just("arrive"), st.lists(st.tuples(st.sampled_from(["01", "1"]), times, values), min_size=1))
corrections = st.tuples(st.just("correct"), st.tuples(st.integers(0, 4), values))
syncs = st.tuples(st.just("sync"), st.integers(0, 12))  # how many writes succeed before the store goes away


class Interrupted(BaseException):
    pass


def sync_until(service, writes):
    written = count()

    def guard(db):
        if next(written) >= writes:
            raise Interrupted

    with suppress(Interrupted, CellwatchError):
        sync(type(service)(service.config, Store(service.store.engine, guard)))


@pytest.mark.parametrize("extra", [{}, {"gather": "shift"}, {"gather": "day", "timezone": "UTC"}], ids=str)
@settings(max_examples=10)
@given(steps=st.lists(st.one_of(arrivals, corrections, syncs), min_size=4, max_size=9))
@example(
    steps=[
        ("arrive", [("1", str(change + timedelta(hours=hours)), 1) for change in CLOCK_CHANGES for hours in (0, 1, 0)]),
        ("sync", 5),
        ("correct", (1, 7)),
        ("sync", 99),
        ("arrive", [("1", "2024-03-29 01:30:00", 2), ("1", "2024-10-27 02:30:00", None)]),
        ("sync", 3),
    ]
)
def test_any_history_ends_like_one_clean_load(new_database, new_service, monkeypatch, no_refresh, extra, steps):
    monkeypatch.setattr(source_sync, "SMALL_TABLE_ROWS", 0)
    monkeypatch.setattr(source_sync, "WINDOW_ROWS", 3)
    plant = Plant(new_database("sqlite")).table("daily", "id INTEGER PRIMARY KEY, pot TEXT, day TEXT, effects")
    block = plant.block(columns={"cell": "pot", "time": "day", "effect_count": "effects"}, **extra)
    lived, clean = (reading(new_service(plant={"timezone": "Europe/Oslo"}), block) for _ in range(2))
    for step, detail in steps:
        if step == "arrive":
            plant.insert("daily", [(None, *row) for row in detail])
        elif step == "correct":
            plant.run("UPDATE daily SET effects = :new WHERE id % 5 = :which", {"which": detail[0], "new": detail[1]})
        else:
            sync_until(lived, detail)
    sync(lived, full=True)
    monkeypatch.setattr(source_sync, "WINDOW_ROWS", 10**6)
    sync(clean)
    pd.testing.assert_frame_equal(exported(lived), exported(clean))
    assert aside(lived) == aside(clean)
