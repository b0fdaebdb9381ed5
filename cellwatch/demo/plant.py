"""Building the demo: a historian, a config and a store, filled by the same jobs as a real plant's."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from cellwatch.config import load_config
from cellwatch.demo import historian
from cellwatch.demo.feed import Feed
from cellwatch.demo.simulator import simulate
from cellwatch.errors import CellwatchError
from cellwatch.jobs import importing
from cellwatch.jobs.accounts import add_user
from cellwatch.jobs.alert_handling import acknowledge
from cellwatch.jobs.runner import run_when_free
from cellwatch.jobs.service import Service
from cellwatch.sources.files import Options
from cellwatch.store import alerts
from cellwatch.store.tables import utc_now

SEED = 8
DAYS_AHEAD = 30
LABELS_PER_DAY = 4
ROLES = ("operator", "engineer", "admin")  # each has a user of the same name
NOTES = ("Anode currents measured; one anode raised.", "Sludge found. Voltage raised until tomorrow.")

CONFIG = f"""\
[plant]
name = "Simulated potline"
timezone = "{historian.ZONE}"

[[historian]]
url = "sqlite:///historian.db"
table = "{historian.TABLE}"
columns = {{ {", ".join(f'{ours} = "{theirs}"' for ours, theirs in historian.COLUMNS.items())} }}

[ranges]  # bath_level is left provisional, for the engineer to confirm
temperature = [940, 962]
molecular_ratio = [2.25, 2.80]
metal_level = [185, 305]
needle_vibration = [5, 35]

[schedule]
sync_minutes = 0.5
"""

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Demo:
    service: Service
    feed: Feed
    password: str  # of every user


def create(folder: Path) -> Service:
    """An empty store in `folder`, with its cellwatch.toml."""
    (folder / "cellwatch.toml").write_text(CONFIG, encoding="utf-8")
    return Service.create(load_config(folder / "cellwatch.toml"))


def fill(
    service: Service, folder: Path, cells: int = 300, days: int = 365, begin: Progress = lambda step: None
) -> Demo:
    """`begin` is told of each step."""
    begin(f"Simulating {cells:,} cells for {days} days")
    today, random = pd.Timestamp(utc_now()).floor("h"), np.random.default_rng(SEED)
    simulation = simulate(cells, days + DAYS_AHEAD, end=today + timedelta(days=DAYS_AHEAD), seed=SEED)
    reports = historian.with_lives(simulation.readings, today, random)
    feed = Feed(historian.HistorianFile(folder / "historian.db"), reports[reports["time"] >= today], random)
    feed.historian.append(historian.with_dirt(reports[reports["time"] <= today], random))
    begin("Reading the historian")
    _run(service, "sync")
    begin("Importing the simulated operators' labels")
    _import_labels(service, simulation.labels(LABELS_PER_DAY * days, SEED, before=today), reports)
    for step, job in (("Cleaning the labels and training", "train"), ("Scoring", "score"), ("Raising alerts", "alert")):
        begin(step)
        _run(service, job)
    _acknowledge_the_oldest(service)
    return Demo(service, feed, _add_users(service))


def _run(service: Service, job: str) -> None:
    outcome, message = run_when_free(service, job, "command")
    if outcome != "succeeded":
        raise CellwatchError(message)


def _import_labels(service: Service, given: pd.DataFrame, reports: pd.DataFrame) -> None:
    of_running_cells = given.drop(columns="truth").merge(reports.loc[reports["stage"] == "running", ["cell", "time"]])
    content = BytesIO(of_running_cells.to_csv(index=False).encode())
    importing.read_file(service, "labels", "simulated-labels.csv", content, Options()).store("command")


def _acknowledge_the_oldest(service: Service) -> None:
    with service.store.read() as db:
        of_states = [alert for alert in alerts.open_now(db) if alert.kind == "state" and not alert.is_shared]
    for alert, note in zip(of_states, NOTES, strict=False):
        acknowledge(service, [alert.id], "op1", note)


def _add_users(service: Service) -> str:
    password = "-".join(secrets.token_hex(2) for _ in range(3))
    for role in ROLES:
        add_user(service, role, role, password)
    return password
