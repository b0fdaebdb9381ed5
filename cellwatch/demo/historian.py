"""The simulated plant's historian: a SQLite table of pot reports, as untidy as real ones are."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import URL, NullPool, create_engine

from cellwatch.demo.simulator import GAUGES
from cellwatch.plant.indicators import INDICATOR_NAMES, INDICATORS

ZONE = "Asia/Shanghai"
TABLE = "pot_report"
COLUMNS = {
    "cell": "pot_no",
    "time": "report_time",
    "id": "id",
    "stage": "pot_status",
    "needle_vibration": "noise",
    "swing": "swing",
    "effect_peak_voltage": "ae_peak",
    "effect_count": "ae_count",
    "metal_level": "metal_height",
    "bath_level": "bath_height",
    "overfeed_count": "overfeeds",
    "underfeed_count": "underfeeds",
    "molecular_ratio": "ratio",
    "temperature": "bath_temp",
}

STARTUP_DAYS, STARTUP_HEAT, RELINING_DAYS = 90, 25, 30
SHARE_OF_EACH_FATE = 0.01  # of the cells: starting up, stopped, and silent
SILENT_DAYS = 4
SKIPPED, SLIPPED, REPEATED = 0.004, 0.0003, 0.003  # shares of values or rows
REMEASURING_SPREAD = 0.25  # of an indicator's spread within a cell


@dataclass(frozen=True)
class HistorianFile:
    path: Path

    def append(self, reports: pd.DataFrame) -> None:
        """Times go in on the plant's clock, with no zone."""
        wall = reports["time"].dt.tz_convert(ZONE).dt.tz_localize(None).astype("str")
        engine = create_engine(URL.create("sqlite", database=str(self.path)), poolclass=NullPool)
        with engine.begin() as db:
            db.exec_driver_sql(_CREATE_TABLE)
            db.exec_driver_sql(f"CREATE INDEX IF NOT EXISTS by_time ON {TABLE} ({COLUMNS['time']})")
            rows = reports.assign(time=wall).rename(columns=COLUMNS)
            rows.to_sql(TABLE, db.connection.driver_connection, if_exists="append", index=False)


_CREATE_TABLE = f"""CREATE TABLE IF NOT EXISTS {TABLE} (
    id INTEGER PRIMARY KEY, pot_no TEXT, report_time TEXT, pot_status TEXT,
    {", ".join(f"{COLUMNS[name]} REAL" for name in INDICATOR_NAMES)}
)"""


def with_lives(readings: pd.DataFrame, today: pd.Timestamp, random: np.random.Generator) -> pd.DataFrame:
    """Adds `stage`. By `today` a few cells have been relined and run hot, a few are stopped, and a few fell silent."""
    cells = random.permutation(readings["cell"].unique().tolist())
    each = max(round(len(cells) * SHARE_OF_EACH_FATE), 1)
    young, stopped, silent = (readings["cell"].isin(cells[at * each : (at + 1) * each]) for at in range(3))
    changed_days_ago = readings["cell"].map(dict(zip(cells, random.integers(5, 45, len(cells)), strict=True)))
    days = (readings["time"] - today) / timedelta(days=1)
    age = days + changed_days_ago
    is_young = young & age.between(0, STARTUP_DAYS)
    is_stopped = (stopped & (age >= 0)) | (young & (age < 0) & (age >= -RELINING_DAYS))
    lived = readings.assign(
        stage=np.select([is_stopped, is_young], ["stopped", "start-up"], "running"),
        temperature=readings["temperature"] + (is_young * STARTUP_HEAT * (1 - age / STARTUP_DAYS)).round(),
    )
    lived.loc[is_stopped, INDICATOR_NAMES] = np.nan
    return lived[~(silent & (days > -SILENT_DAYS))]


def with_dirt(reports: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Zeros for what was not measured, levels typed in centimetres, and rows that were entered again, corrected."""
    dirty = reports.copy()
    for name in (name for name, indicator in INDICATORS.items() if indicator.by_hand):
        dirty[name] = dirty[name].mask(dirty[name].notna() & (random.random(len(dirty)) < SKIPPED), 0)
    dirty["bath_level"] = dirty["bath_level"].mask(random.random(len(dirty)) < SLIPPED, dirty["bath_level"] // 10)
    first_tries = remeasured(dirty.sample(frac=REPEATED, random_state=random), random)
    return pd.concat([first_tries, dirty]).sort_values("time", kind="stable")


def remeasured(reports: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """The same cells in the same condition, measured once more."""
    again = reports.copy()
    for name, gauge in GAUGES.items():
        scatter = random.normal(0, REMEASURING_SPREAD * gauge.within, len(again))
        values = again[name] * np.exp(scatter) if gauge.skewed else again[name] + scatter
        again[name] = values.round(INDICATORS[name].decimals)
    return again
