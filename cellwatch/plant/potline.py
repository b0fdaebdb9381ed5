"""What holds for each reading: its cell's stage, the events around it, and the ranges in force."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.plant.layout import Layout
from cellwatch.plant.life import Event, Phase
from cellwatch.plant.ranges import STARTUP_EXTRA_HEAT, Range, is_outside

FLAG_COLUMNS = ["cell", "time", "indicator", "value", "lower", "upper", "provisional"]


@dataclass(frozen=True)
class Potline:
    layout: Layout
    ranges: Sequence[Range]
    phases: Sequence[Phase] = ()
    events: Sequence[Event] = ()

    @property
    def ranged_indicators(self) -> list[str]:
        ranged = {entry.indicator for entry in self.ranges}
        return [name for name in INDICATOR_NAMES if name in ranged]

    def annotate(self, readings: pd.DataFrame) -> pd.DataFrame:
        """Adds `stage`, `outage`, `ordinary` (fit to learn from) and `era` (readings of one era share a past)."""
        stage, era = self._stages_and_campaigns(readings)
        outage = np.zeros(len(readings), dtype=bool)
        for event in self.events:
            if event.kind == "outage":
                outage |= self._covered(readings, event)
            else:
                era = era + self._covered(readings, event)
        return readings.assign(stage=stage, outage=outage, ordinary=(stage == "running") & ~outage, era=era)

    def limits(self, annotated: pd.DataFrame, indicator: str) -> pd.DataFrame:
        """`lower`, `upper`, `provisional` and `depth` (of the range's scope) per reading; NaN where none applies."""
        limits = np.tile([np.nan, np.nan, True, np.nan], (len(annotated), 1))
        running, young = (annotated["stage"].to_numpy() == stage for stage in ("running", "start-up"))
        entries = [entry for entry in self.ranges if entry.indicator == indicator]
        for entry in sorted(entries, key=lambda entry: (entry.stage == "start-up", entry.precedence)):
            covered = self._covered(annotated, entry)
            own = running if entry.stage == "running" else young
            limits[covered & own] = entry.lower, entry.upper, entry.provisional, entry.scope.depth
            if indicator == "temperature" and entry.stage == "running":  # until start-up has a range of its own
                limits[covered & young] = entry.lower, entry.upper + STARTUP_EXTRA_HEAT, True, entry.scope.depth
        columns = ["lower", "upper", "provisional", "depth"]
        return pd.DataFrame(limits, index=annotated.index, columns=columns).astype({"provisional": bool})

    def flags(self, annotated: pd.DataFrame) -> pd.DataFrame:
        """One row per value outside its range, in the readings' order and with their index."""
        found = []
        for indicator in self.ranged_indicators:
            limits = self.limits(annotated, indicator).assign(indicator=indicator, value=annotated[indicator])
            outside = is_outside(limits["value"], limits["lower"], limits["upper"])
            found.append(annotated.loc[outside, ["cell", "time"]].join(limits[outside]))
        return pd.concat(found).sort_index(kind="stable")[FLAG_COLUMNS]

    def _covered(self, readings: pd.DataFrame, entry: Range | Event) -> np.ndarray:
        covered = np.ones(len(readings), dtype=bool)
        if entry.since:
            covered &= (readings["time"] >= entry.since).to_numpy()
        if entry.until:
            covered &= (readings["time"] < entry.until).to_numpy()
        if entry.scope.level != "plant" and covered.any():
            codes, cells = pd.factorize(readings["cell"])
            covered &= np.array([self.layout.covers(entry.scope, cell) for cell in cells])[codes]
        return covered

    def _stages_and_campaigns(self, readings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        stages, campaigns = np.full(len(readings), "running", dtype=object), np.zeros(len(readings), dtype=int)
        rows_of = readings.groupby("cell").indices if self.phases else {}
        times = readings["time"].to_numpy(dtype="datetime64[s]").astype(int)
        for phase in self.phases:
            if (rows := rows_of.get(phase.cell)) is not None:
                later = rows[times[rows] >= phase.since.timestamp()]
                stages[later], campaigns[later] = phase.stage, phase.campaign
        return stages, campaigns
