"""A simulated potline whose true states are known.

Each cell has two hidden quantities that wander over days, partly with its section: its superheat, and the unrest of
its anodes and metal pad. It is the less stable the more restless it is and the further its superheat strays either
way. The indicators follow the two only loosely, so the states overlap as they do in a real plant.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cellwatch.plant.indicators import INDICATOR_NAMES, INDICATORS
from cellwatch.plant.states import STATES

CELLS_PER_SECTION = 38
SECTIONS_PER_ROOM = 4
STATE_SHARES = {"H": 0.17, "F": 0.75, "L": 0.08}
ERROR_RATES = {"op1": 0.06, "op2": 0.12, "op3": 0.18, "op4": 0.24, "op5": 0.30}
USUAL_SUPERHEAT, SUPERHEAT_SPREAD = 10.0, 2.7  # °C
EFFECTS_PER_DAY = 0.1
RATIO_WEEKDAYS = (0, 3)  # counted from each section's own first day

HIDDEN_MEMORY = (0.7, 0.7)  # what is left after a day; two in a row make trouble build up and fade over days
DRIFT_MEMORY = (0.93,)
WARM_UP_DAYS = 60
SECTION_SHARE, CELL_SHARE = 0.2, 0.1  # of a hidden quantity's variance: the section's trouble, and the cell's nature


class Gauge(NamedTuple):
    """An indicator's spreads, and its correlation with each cause. The rest of its spread is chance."""

    median: float
    within: float
    between: float
    heat: float = 0
    unrest: float = 0
    drift: float = 0  # slow changes that have nothing to do with stability
    skewed: bool = False  # the spreads are those of the logarithm


GAUGES = {
    "temperature": Gauge(951, 3.9, 1.2, heat=0.7, drift=0.25),
    "molecular_ratio": Gauge(2.52, 0.093, 0.045, heat=0.18, drift=0.82),
    "metal_level": Gauge(245, 11.3, 18, heat=-0.2, drift=0.9),
    "bath_level": Gauge(187, 18, 7.5, heat=0.25, drift=0.38),
    "needle_vibration": Gauge(16.3, 0.23, 0.11, unrest=0.6, drift=0.1, skewed=True),
    "swing": Gauge(5, 0.3, 0.15, unrest=0.7, drift=0.2, skewed=True),
    "overfeed_count": Gauge(380, 0.12, 0.07, heat=-0.25, unrest=0.4, drift=0.4, skewed=True),
    "underfeed_count": Gauge(340, 0.13, 0.07, heat=0.35, unrest=0.25, drift=0.4, skewed=True),
}


@dataclass(frozen=True)
class Simulation:
    readings: pd.DataFrame  # `cell`, `time` and the ten indicators, by cell and time
    truth: pd.DataFrame  # row for row: `cell`, `time`, `state` and the hidden `superheat`

    def labels(self, count: int, seed: int = 0, before: datetime | None = None) -> pd.DataFrame:
        """Simulated operators' judgments of random readings: `cell`, `time`, `label`, `operator`, and the `truth`."""
        random = np.random.default_rng(seed)
        eligible = self.truth if before is None else self.truth[self.truth["time"] < before]
        judged = eligible.sample(count, random_state=random).sort_values(["time", "cell"], ignore_index=True)
        operators = pd.Series(random.choice(list(ERROR_RATES), count))
        wrong = random.random(count) < operators.map(ERROR_RATES)
        given = judged["state"].mask(wrong, _mistakes(judged["state"], random))
        return judged[["cell", "time"]].assign(label=given, operator=operators, truth=judged["state"])


def simulate(
    cells: int = 300, days: int = 365, per_day: int = 1, end: datetime | None = None, seed: int = 0
) -> Simulation:
    """`per_day` evenly spaced readings of each cell, the last at `end` (by default, the start of this hour)."""
    names = _cell_names(cells)
    line = _Line(pd.factorize(names.str[:-2])[0], days * per_day, per_day, np.random.default_rng(seed))
    heat, unrest = line.hidden(), line.hidden()
    values = {name: line.measured(name, heat, unrest) for name in GAUGES} | line.effects(heat, unrest)
    values["molecular_ratio"][~line.ratio_sampled()] = np.nan
    keys = _keys(names, days * per_day, per_day, end or pd.Timestamp.now(UTC).floor("h"))
    return Simulation(
        keys.assign(**{name: values[name].ravel().round(INDICATORS[name].decimals) for name in INDICATOR_NAMES}),
        keys.assign(state=_states(heat, unrest), superheat=(USUAL_SUPERHEAT + SUPERHEAT_SPREAD * heat).ravel()),
    )


def _cell_names(count: int) -> pd.Index:
    places = (divmod(index, CELLS_PER_SECTION) for index in range(count))
    names = [f"{at // SECTIONS_PER_ROOM + 1}{at % SECTIONS_PER_ROOM + 1}{number + 1:02}" for at, number in places]
    return pd.Index(sorted(names))


@dataclass(frozen=True)
class _Line:
    """Draws arrays with a row per cell and a column per reading."""

    sections: np.ndarray  # each cell's, numbered from 0
    steps: int
    per_day: int
    random: np.random.Generator

    @property
    def cells(self) -> int:
        return len(self.sections)

    def hidden(self) -> np.ndarray:
        own = self._wandering(self.cells, HIDDEN_MEMORY)
        shared = self._wandering(self.sections[-1] + 1, HIDDEN_MEMORY)[self.sections]
        own_share = 1 - SECTION_SHARE - CELL_SHARE
        return own_share**0.5 * own + SECTION_SHARE**0.5 * shared + CELL_SHARE**0.5 * self._per_cell()

    def measured(self, name: str, heat: np.ndarray, unrest: np.ndarray) -> np.ndarray:
        gauge = GAUGES[name]
        chance = (1 - gauge.heat**2 - gauge.unrest**2 - gauge.drift**2) ** 0.5 * self.random.standard_normal(heat.shape)
        caused = gauge.heat * heat + gauge.unrest * unrest + gauge.drift * self._wandering(self.cells, DRIFT_MEMORY)
        offset = gauge.within * (caused + chance) + gauge.between * self._per_cell()
        values = gauge.median * np.exp(offset) if gauge.skewed else gauge.median + offset
        return values / self.per_day if INDICATORS[name].gathering == "sum" else values

    def effects(self, heat: np.ndarray, unrest: np.ndarray) -> dict[str, np.ndarray]:
        """Cold bath dissolves alumina badly, so cold and restless cells have the most."""
        proneness = np.exp(0.6 * unrest - 0.4 * heat)
        counts = self.random.poisson(EFFECTS_PER_DAY / self.per_day * proneness / proneness.mean())
        peaks = np.zeros(counts.shape)
        peaks[counts > 0] = self.random.gamma(16, 1.6, np.count_nonzero(counts))
        return {"effect_count": counts.astype(float), "effect_peak_voltage": peaks}

    def ratio_sampled(self) -> np.ndarray:
        day, of_day = np.divmod(np.arange(self.steps), self.per_day)
        return np.isin((day + self.sections[:, None]) % 7, RATIO_WEEKDAYS) & (of_day == 0)

    def _per_cell(self) -> np.ndarray:
        return self.random.standard_normal((self.cells, 1))

    def _wandering(self, rows: int, memory: tuple[float, ...]) -> np.ndarray:
        """Autoregressive series with a variance of 1."""
        warm_up, poles = WARM_UP_DAYS * self.per_day, np.poly(np.power(memory, 1 / self.per_day))
        spread = np.linalg.norm(lfilter([1], poles, np.arange(warm_up) == 0))
        return lfilter([1 / spread], poles, self.random.standard_normal((rows, warm_up + self.steps)))[:, warm_up:]


def _keys(cells: pd.Index, steps: int, per_day: int, end: datetime) -> pd.DataFrame:
    interval = pd.Timedelta(seconds=24 * 3600 // per_day)
    times = pd.date_range(end=pd.Timestamp(end).tz_convert(UTC).floor("s"), periods=steps, freq=interval, unit="s")
    return pd.MultiIndex.from_product([cells, times], names=["cell", "time"]).to_frame(index=False)


def _states(heat: np.ndarray, unrest: np.ndarray) -> pd.Series:
    instability = (unrest + 0.35 * heat**2).ravel()
    borders = np.quantile(instability, np.cumsum([STATE_SHARES[state] for state in STATES[:-1]]))
    return pd.Series(pd.array(STATES, dtype="str").take(borders.searchsorted(instability)))


def _mistakes(states: pd.Series, random: np.random.Generator) -> np.ndarray:
    """People mostly slip to the neighbouring state, and from F to the commoner of its two neighbours."""
    draw = random.random(len(states))
    from_middle = np.where(draw < 0.6, "H", "L")
    return np.where(states == "F", from_middle, np.where(draw < 0.85, "F", states.map({"H": "L", "L": "H"})))
