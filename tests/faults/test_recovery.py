"""Twenty clients send labels while processes are killed and cables are pulled."""

import http.client
import json
import os
import random
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from datetime import timedelta

import pandas as pd
import pytest
from sqlalchemy import create_engine, func, select, text

from cellwatch.config import load_config
from cellwatch.demo.simulator import simulate
from cellwatch.jobs.accounts import add_token
from cellwatch.jobs.service import Service
from cellwatch.model.serving import Model
from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.store import labels, models, readings, runs, states
from tests.faults.rig import Cable, Process, free_port, wait_until, write_config
from tests.support import today

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL and process groups")

CLIENTS = 20
LOST = "Its process died or lost the store."


class Clients:
    """Each sends one label after another, and repeats a label to either server until it is acknowledged."""

    def __init__(self, ports, token, truth):
        self.ports, self.token = ports, token
        self.acknowledged, self.answers, self.sending = {}, Counter(), set()
        self.pause, self.stopping = 3.0, threading.Event()
        self.threads = [
            threading.Thread(target=self._work, args=(number, truth.iloc[number::CLIENTS]), daemon=True)
            for number in range(CLIENTS)
        ]
        for thread in self.threads:
            thread.start()

    def close(self):
        self.stopping.set()
        for thread in self.threads:
            thread.join(timeout=30)

    def _work(self, number, truth):
        chance = random.Random(number)
        for cell, moment, state in truth[["cell", "time", "state"]].itertuples(index=False):
            label = {"cell": cell, "time": moment.isoformat(), "label": state}
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
            if number % 2:
                headers["Idempotency-Key"] = f"{cell}-{moment.timestamp()}"
            for _ in range(300):
                self.sending.add(number)
                status, answer = self._post(chance.choice(self.ports), label, headers)
                self.sending.discard(number)
                self.answers[status] += 1
                if status == 201:
                    self.acknowledged[json.loads(answer)["id"]] = (cell, moment, state)
                    break
                time.sleep(0.5)
            if self.stopping.wait(self.pause * chance.random()):
                return

    def _post(self, port, label, headers):
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=90)) as server:
                server.request("POST", "/api/v1/labels", json.dumps(label), headers)
                response = server.getresponse()
                return response.status, response.read()
        except ConnectionRefusedError:
            return "down", None
        except (OSError, http.client.HTTPException):
            return "cut off", None


class Plant:
    """Two servers and two workers on one store, with a MariaDB historian."""

    def __init__(self, stack, folder, store_url, historian_url):
        self.simulated = simulate(cells=40, days=250, end=today() - timedelta(days=1))
        self._fill_historian(historian_url)
        self.historian = stack.enter_context(Cable(historian_url))
        self.store = stack.enter_context(Cable(store_url)) if store_url.startswith("postgresql") else None
        columns = {name: name for name in ["cell", "time", *INDICATOR_NAMES]}
        blocks = {
            "plant": {"timezone": "UTC"},
            "historian": {"url": self.historian.url, "table": "daily", "columns": columns, "timeout_seconds": 600},
            "store": {"url": store_url},
        }
        self.service = Service.create(load_config(write_config(folder / "direct.toml", blocks)))
        stack.callback(self.service.store.close)
        config = write_config(
            folder / "cabled.toml", blocks | {"store": {"url": getattr(self.store, "url", store_url)}}
        )
        self.historian.plug_in(allowance=300_000)  # about half of the table
        self.ports = [free_port(), free_port()]
        self.servers = [Process(config, "serve", "--port", port) for port in self.ports]
        self.workers = [Process(config, "worker") for _ in range(2)]
        for process in self.servers + self.workers:
            stack.callback(process.kill)

    def _fill_historian(self, url):
        engine, rows = create_engine(url), self.simulated.readings
        rows.assign(time=rows["time"].dt.tz_localize(None)).to_sql("daily", engine, index=False)
        engine.dispose()

    def ask(self, query, *arguments):
        with self.service.store.read() as db:
            return query(db, *arguments)

    def request(self, job):
        with self.service.store.write() as db:
            runs.request(db, job, "test")

    def wait_for_run(self, job, outcome, after=0, saying=""):
        def found():
            run = self.ask(runs.last, job, outcome)
            return run if run and run.id > after and saying in run.message else None

        return wait_until(found, f"a {job} has the outcome {outcome}")


def restart(processes):
    for process in processes:
        process.kill()
    for process in processes:
        process.start()


def kill_servers_mid_write(plant, clients):
    clients.pause = 0
    for server in plant.servers:
        enough = len(clients.acknowledged) + 60
        wait_until(lambda enough=enough: len(clients.acknowledged) > enough and clients.sending, "labels are flowing")
        restart([server])
    clients.pause = 3.0


def pull_store_cable_mid_write(plant, clients):
    clients.pause = 0
    wait_until(lambda: len(clients.sending) > CLIENTS / 2, "labels are flowing")
    plant.store.pull()
    wait_until(lambda: clients.answers[503] > CLIENTS, "the servers say that the store is away")
    plant.store.plug_in()
    clients.pause = 3.0


def test_no_acknowledged_label_is_lost_or_doubled_and_the_service_recovers_unaided(store_kind, new_database, tmp_path):
    with ExitStack() as stack:
        plant = Plant(stack, tmp_path, new_database(store_kind), new_database("mariadb"))
        truth = plant.simulated.truth.sample(frac=1, random_state=0)
        clients = stack.enter_context(closing(Clients(plant.ports, add_token(plant.service, "mes", "operator"), truth)))

        wait_until(lambda: plant.historian.is_stalled, "the first sync is half done")
        plant.historian.pull()
        cut_sync = plant.wait_for_run("sync", "failed")
        plant.historian.plug_in()
        plant.request("sync")
        whole_sync = plant.wait_for_run("sync", "succeeded")
        kill_servers_mid_write(plant, clients)

        plant.historian.plug_in(allowance=10_000)
        plant.request("sync")
        wait_until(lambda: plant.historian.is_stalled, "a sync is under way")
        wait_until(lambda: not plant.ask(runs.last, "train", "running"), "no earlier training runs")
        plant.request("train")
        killed_training = plant.wait_for_run("train", "running")
        time.sleep(1.5)
        restart(plant.workers)
        killed_sync = plant.ask(runs.last, "sync", "running")
        plant.historian.pull()
        plant.historian.plug_in()
        if plant.store:
            pull_store_cable_mid_write(plant, clients)

        plant.wait_for_run("sync", "succeeded", after=killed_sync.id)
        training = plant.wait_for_run("train", "succeeded", after=killed_training.id)
        # A score that began after the training did may have ended before there was a model.
        plant.wait_for_run("score", "succeeded", after=training.id, saying=f"model {plant.ask(models.serving).id}.")
        clients.close()

        messages = {run.id: run.message for run in plant.ask(runs.history, None, 1000)}
        assert cut_sync.id < whole_sync.id and "daily failed" in cut_sync.message
        assert messages[killed_sync.id] == messages[killed_training.id] == LOST
        assert clients.answers["cut off"] > 0 and clients.answers[500] == 0
        assert_whole(plant, clients)
        assert "Traceback" not in plant.workers[0].log.read_text()


def assert_whole(plant, clients):
    with plant.service.store.read() as db:
        stored = db.execute(select(labels.labels.c["id", "cell", "time", "label"])).all()
        assert {row.id: tuple(row[1:]) for row in stored} == clients.acknowledged
        assert len({(row.cell, row.time) for row in stored}) == len(stored)
        pd.testing.assert_frame_equal(readings.load(db), plant.simulated.readings, check_dtype=False)
        assert len(states.load(db)) == len(plant.simulated.readings)
        for version in models.newest(db, 100):
            Model.from_bytes(models.content(db, version.id))
            assert len(models.verdicts_of(db, version.id)) >= version.figures["labels"]
        assert models.serving(db) and not db.scalar(select(func.count()).select_from(states.unscored))
        if plant.service.store.file:
            assert db.scalar(text("PRAGMA integrity_check")) == "ok"
