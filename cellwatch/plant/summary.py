"""From each cell's recent readings and states to its status."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, cast

import pandas as pd

from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.potline import Potline
from cellwatch.plant.readings import has_values
from cellwatch.plant.states import STATES
from cellwatch.plant.status import CellStatus, Flag, Measurement

# A day's row is often stamped at its start and written after its end, so two intervals of age are routine.
STALE_AFTER_INTERVALS = 2.5
SHORTEST_PATIENCE = timedelta(hours=1)


def patience_for(readings: pd.DataFrame, configured_hours: float | None) -> timedelta:
    """How old a reading may grow before the next is overdue; unless configured, from how often readings come."""
    if configured_hours:
        return timedelta(hours=configured_hours)
    interval = readings.groupby("cell")["time"].diff().quantile(0.75)
    return max(STALE_AFTER_INTERVALS * (timedelta(days=1) if pd.isna(interval) else interval), SHORTEST_PATIENCE)


def summarise(
    potline: Potline,
    cells: Sequence[str],
    readings: pd.DataFrame,
    states: pd.DataFrame,
    now: datetime,
    patience: timedelta,
) -> list[CellStatus]:
    """`readings` are annotated, and they and `states` are sorted by cell and time."""
    usable = readings[has_values(readings)]
    usable = usable[usable["era"] == usable.groupby("cell")["era"].transform("last")]
    newest = usable.groupby("cell")["time"].last().to_dict()
    measurements, flags = _measurements_and_flags(potline, usable)
    state_of = _states(states.merge(usable[["cell", "time"]]))
    today = potline.annotate(pd.DataFrame({"cell": cells, "time": pd.Timestamp(now)}))
    return [
        CellStatus(
            cell=cell,
            stage=stage,
            outage=outage,
            time=newest.get(cell),
            stale_at=newest[cell] + patience if cell in newest else None,
            measurements=measurements[cell],
            flags=[] if stage == "stopped" else flags[cell],
            **state_of.get(cell, _NO_STATE),
        )
        for cell, stage, outage in today[["cell", "stage", "outage"]].itertuples(index=False)
    ]


_NO_STATE: dict[str, Any] = {
    "state": None,
    "state_time": None,
    "state_since": None,
    "state_readings": 0,
    "probabilities": {},
    "doubt": "",
    "reasons": [],
    "model": None,
}


def _states(states: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {
        row["cell"]: {
            "state": row["state"],
            "state_time": row["time"],
            "state_since": row["since"],
            "state_readings": row["readings"],
            "probabilities": {state: row[f"p_{state}"] for state in STATES},
            "doubt": row["doubt"],
            "reasons": row["reasons"] or [],
            "model": row["model"],
        }
        for row in last_runs(states, "state").to_dict("records")
    }


def _measurements_and_flags(
    potline: Potline, readings: pd.DataFrame
) -> tuple[dict[str, dict[str, Measurement]], dict[str, list[Flag]]]:
    measurements: dict[str, dict[str, Measurement]] = defaultdict(dict)
    flags: dict[str, list[Flag]] = defaultdict(list)
    aged = readings.assign(age=readings.groupby("cell")["time"].transform("last") - readings["time"])
    for name in INDICATORS:
        for row in _newest_values(potline, aged, name).to_dict("records"):
            measurements[row["cell"]][name] = {"value": row["value"], "time": row["time"]}
            if row["side"]:
                flags[row["cell"]].append(cast(Flag, {key: row[key] for key in Flag.__annotations__}))
    return measurements, flags


def _newest_values(potline: Potline, readings: pd.DataFrame, name: str) -> pd.DataFrame:
    values = readings.loc[readings[name].notna(), ["cell", "time", "stage", "age", name]]
    values = values.rename(columns={name: "value"}).join(potline.limits(values, name))
    side = (values["value"] > values["upper"]).astype(int) - (values["value"] < values["lower"])
    newest = last_runs(values.assign(side=side, time=values["time"].dt.as_unit("s").astype("int64")), "side")
    return newest[newest["age"] <= timedelta(days=max(INDICATORS[name].holds_days, 1))].assign(indicator=name)


def last_runs(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each cell's last row, with `since` when and for how many `readings` the column has been as it is there."""
    new_cell = rows["cell"] != rows["cell"].shift()
    runs = rows.groupby((new_cell | (rows[column] != rows[column].shift())).cumsum())["time"]
    ends = new_cell.shift(-1, fill_value=True)
    return rows.assign(since=runs.transform("first"), readings=runs.cumcount() + 1)[ends]
