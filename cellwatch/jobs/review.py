"""An engineer's review of the labels that cleaning doubts, and how each operator's labels fare."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import pandas as pd
from sqlalchemy import Connection

from cellwatch.errors import CellwatchError
from cellwatch.jobs.history import load_potline
from cellwatch.jobs.service import Service
from cellwatch.plant.indicators import SHOWN_ORDER
from cellwatch.plant.labels import Label
from cellwatch.plant.states import STATES, State
from cellwatch.store import audit, labels, readings, review
from cellwatch.store.labels import KEY

RECENT_LABELS = 5000  # how far back agreement and settled labels are looked for
ENOUGH_LABELS = 10  # to say anything about an operator
READINGS_BEFORE, READINGS_AFTER = 4, 2
CONTEXT_SPAN = timedelta(days=7)


class Value(NamedTuple):
    value: float | None
    side: int  # 1 above its range, -1 below


@dataclass(frozen=True)
class Case:
    """A label with what an engineer needs to judge it: the cell's readings around it, and others' labels then."""

    label: dict[str, Any]
    times: list[datetime]
    own: int | None  # which of `times` is the last at or before the label
    values: dict[str, list[Value]]
    neighbours: list[dict[str, Any]]


@dataclass(frozen=True)
class Agreement:
    operator: str
    given: dict[str, int]  # labels of each state
    judged: int  # by cleaning or an engineer
    upheld: int
    corrected: int  # by an engineer
    held_back: int  # by the gate

    @property
    def share(self) -> float | None:
        return self.upheld / self.judged if self.judged >= ENOUGH_LABELS else None


def cases(service: Service, db: Connection, chosen: pd.DataFrame) -> list[Case]:
    if chosen.empty:
        return []
    potline, rows = load_potline(service, db), _records(chosen)
    around = potline.annotate(pd.concat((_readings_around(db, row) for row in rows), ignore_index=True))
    sides = pd.DataFrame(0, index=around.index, columns=SHOWN_ORDER)
    for name in potline.ranged_indicators:
        limits = potline.limits(around, name)
        sides[name] = (around[name] > limits["upper"]).astype(int) - (around[name] < limits["lower"])
    return [_case(db, row, around[around["label_id"] == row["id"]], sides) for row in rows]


def settle(service: Service, label_id: int, state: State | None, who: str) -> Label:
    """Confirms, corrects or (with None) withdraws a label. Sent twice, it is stored once."""
    with service.store.write() as db:
        seen = labels.get(db, label_id)
        if not seen:
            raise CellwatchError("There is no such label.")
        word = Label(seen.cell, seen.time, state, seen.operator, seen.note, seen.superheat, "page", who, who)
        newest = labels.newest_like(db, word) or seen
        if (newest.label, newest.confirmed_by) == (state, who):
            return word
        if newest.id != label_id:
            raise CellwatchError("This label has changed since the page was opened. Look at it again.")
        labels.append(db, word)
        action = "label.withdraw" if state is None else "label.confirm" if state == seen.label else "label.correct"
        which = {"cell": seen.cell, "time": seen.time, "operator": seen.operator}
        audit.record(db, who, action, **which, was=seen.label if state != seen.label else None, label=state)
    return word


def agreements(db: Connection) -> list[Agreement]:
    """An operator's own last word on each cell and time, held against an engineer's if any, else against cleaning."""
    rows = review.last_entered(db, RECENT_LABELS)
    own = rows[rows["confirmed_by"] == ""].drop_duplicates(KEY).dropna(subset="label")
    both = own.merge(rows.drop_duplicates(KEY)[[*KEY, "label", "confirmed_by"]], on=KEY, suffixes=("", "_last"))
    settled, stands = both["confirmed_by_last"] != "", both["label"] == both["label_last"]
    cleaned = both["verdict"].notna() & ~both["reason"].isin(["held_back", "outdated"])  # those never reach cleaning
    tally = pd.DataFrame(
        {
            "judged": settled | cleaned,
            "upheld": stands & (settled | (both["verdict"] == "kept")),
            "corrected": settled & ~stands,
            "held_back": ~settled & (both["reason"] == "held_back"),
            **{state: both["label"] == state for state in STATES},
        }
    )
    return [
        Agreement(operator, {state: counts.pop(state) for state in STATES}, **counts)
        for operator, counts in tally.groupby(both["operator"]).sum().to_dict("index").items()
    ]


def _readings_around(db: Connection, label: dict[str, Any]) -> pd.DataFrame:
    near = readings.load(db, [label["cell"]], label["time"] - CONTEXT_SPAN, label["time"] + CONTEXT_SPAN)
    split = near["time"].searchsorted(label["time"], side="right")
    return near.iloc[max(split - 1 - READINGS_BEFORE, 0) : split + READINGS_AFTER].assign(label_id=label["id"])


def _case(db: Connection, label: dict[str, Any], around: pd.DataFrame, sides: pd.DataFrame) -> Case:
    times, sides = around["time"].tolist(), sides.loc[around.index]
    values = {
        name: [Value(None if pd.isna(value) else value, side) for value, side in zip(column, sides[name], strict=True)]
        for name in SHOWN_ORDER
        if (column := around[name]).notna().any()
    }
    others = labels.in_force(db, [label["cell"]], label["time"] - CONTEXT_SPAN, label["time"] + CONTEXT_SPAN)
    own = max((at for at, time in enumerate(times) if time <= label["time"]), default=None)
    return Case(label, times, own, values, [other for other in _records(others) if other["id"] != label["id"]])


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    rows = frame.to_numpy(dtype=object, copy=True)
    rows[pd.isna(rows)] = None
    return [dict(zip(frame.columns, row, strict=True)) for row in rows]
