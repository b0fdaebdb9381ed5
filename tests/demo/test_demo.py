import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
import pytest
import requests
from click.testing import CliRunner

from cellwatch.cli import main
from cellwatch.demo import historian, plant
from cellwatch.demo.feed import STOPS_PER_ROUND, Feed
from cellwatch.demo.simulator import simulate
from cellwatch.jobs.sync import sync
from tests.web.support import hidden_field


@contextmanager
def running_demo(folder):
    command = [sys.executable, "-m", "cellwatch", "demo", "--port", "0", "--cells", "24"]
    settings = {"cwd": folder, "env": os.environ | {"TMPDIR": str(folder)}, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **settings) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def said_until(process, words):
    said = ""
    while words not in said:
        line = process.stderr.readline()
        assert line, said
        said += line
    return said


def test_the_demo_serves_a_trained_plant_that_goes_on_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "cellwatch.toml").write_text("not even TOML")
    with running_demo(tmp_path) as demo, requests.Session() as browser:
        said, browser.trust_env = said_until(demo, "Ctrl-C"), False
        address, password = re.search(r"(http://127.0.0.1:\d+/).*Password: +(\S+)", said, re.S).groups()
        login = browser.get(f"{address}login")
        form = {"username": "operator", "password": password, "csrf_token": hidden_field(login, "csrf_token")}
        overview = browser.post(f"{address}login", form)
        assert "Simulated data" in login.text
        assert "Simulated data" in overview.text
        assert "/cells/1124" in overview.text
        assert "No model yet" not in overview.text
        assert "No new readings" in browser.get(f"{address}alerts").text
        assert re.search(r"Simulated new readings of cells 1101", said_until(demo, "Simulated new"))
    assert demo.returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["cellwatch.toml"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP")
def test_closing_the_terminal_leaves_nothing_behind(tmp_path):
    with running_demo(tmp_path) as demo:
        said_until(demo, "Reading the historian")
        demo.send_signal(signal.SIGHUP)
        assert demo.wait() == 0
    assert list(tmp_path.iterdir()) == []


def test_a_taken_port_is_reported_before_anything_is_built():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["demo", "--port", str(taken.getsockname()[1])])
    assert result.exit_code == 1
    assert "Cannot listen" in result.output
    assert "Simulating" not in result.output


def test_a_few_cells_are_young_and_hot_a_few_stopped_and_a_few_silent():
    today = pd.Timestamp("2026-03-01", tz="UTC")
    reports = historian.with_lives(simulate(300, 90, end=today).readings, today, np.random.default_rng(0))
    newest = reports.drop_duplicates("cell", keep="last")
    assert newest["stage"].value_counts().to_dict() == {"running": 294, "start-up": 3, "stopped": 3}
    assert (newest["time"] < today).sum() == 3
    temperatures = reports.groupby("stage")["temperature"].mean()
    assert temperatures["start-up"] > temperatures["running"] + 15
    assert pd.isna(temperatures["stopped"])


def test_the_feed_goes_on_writing_readings_that_a_sync_takes_in(tmp_path):
    service, today = plant.create(tmp_path), pd.Timestamp.now("UTC").floor("h") - pd.Timedelta(hours=1)
    days_ahead = simulate(16, 3, end=today + pd.Timedelta(days=2)).readings
    feed = Feed(historian.HistorianFile(tmp_path / "historian.db"), days_ahead, np.random.default_rng(0))
    with closing(service.store):
        for stop in range(STOPS_PER_ROUND):
            feed.measure(stop)
            assert "2 new" in sync(service)
