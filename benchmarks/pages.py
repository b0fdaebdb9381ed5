"""Every page and API call, through a real server."""

import http.client
import json
import random
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

from benchmarks.plants import Plant
from cellwatch.jobs.accounts import add_token
from cellwatch.store import alerts, readings
from cellwatch.store.tables import utc_now
from cellwatch.web.app import create_app

BROWSERS = 20
MEAN_PAUSE_SECONDS = 2  # between one browser's pages; a page left open asks far less often


@dataclass(frozen=True)
class Site:
    port: int
    token: str
    cells: list[str]
    paths: list[str]

    def fetch(self, path: str, body: str | None = None, kind: str = "application/json") -> float:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind, "Accept-Encoding": "gzip"}
        start = time.perf_counter()
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as server:
            server.request("POST" if body else "GET", path, body, headers)
            response = server.getresponse()
            response.read()
        if response.status >= 400:
            raise RuntimeError(f"{path} answered {response.status}")
        return time.perf_counter() - start

    def label_by_api(self, cell: str) -> float:
        return self.fetch("/api/v1/labels", json.dumps({"cell": cell, "time": utc_now().isoformat(), "label": "F"}))

    def label_by_form(self, cell: str) -> float:
        form = urlencode({"cell": cell, "label": "F", "operator": "op1"})
        return self.fetch("/labels/new", form, "application/x-www-form-urlencoded")


@contextmanager
def served(plant: Plant) -> Iterator[Site]:
    with plant.service() as service, service.store.read() as db:
        token, cells = add_token(service, "benchmark", "admin"), readings.cell_names(db)
        examples = {"cell": cells[0], "indicator": "temperature", "number": 1, "user_id": 1}
        if raised := alerts.open_now(db):
            examples["alert_id"] = raised[0].id
        paths = _every_path(create_app(service), examples)
    with subprocess.Popen(plant.command_line("serve", "--port", 0), stderr=subprocess.PIPE, text=True) as server:
        try:
            yield Site(int(re.search(r":(\d+)/", server.stderr.readline())[1]), token, cells, paths)
        finally:
            server.terminate()


def _every_path(app, examples: dict[str, object]) -> list[str]:
    urls = app.url_map.bind("localhost")
    return sorted(
        urls.build(rule.endpoint, {name: examples[name] for name in rule.arguments - set(rule.defaults or ())})
        for rule in app.url_map.iter_rules()
        if "GET" in rule.methods
        and rule.arguments - set(rule.defaults or ()) <= examples.keys()
        and rule.endpoint != "access.password"  # a token has none
    )


def one_at_a_time(site: Site, repeats: int = 7) -> dict[str, float]:
    """Median seconds."""
    times = {f"GET {path}": [site.fetch(path) for _ in range(repeats)] for path in site.paths}
    times["POST /api/v1/labels"] = [site.label_by_api(cell) for cell in site.cells[:repeats]]
    times["POST /labels/new"] = [site.label_by_form(cell) for cell in site.cells[-repeats:]]
    return {re.sub(r"^(GET /alerts/)\d+", r"\1N", name): statistics.median(each) for name, each in times.items()}


def under_load(site: Site, goes_on: Callable[[], bool]) -> float:
    """The 95th percentile of the seconds that operators' pages take."""

    def browse(seed: int) -> list[float]:
        chance, times = random.Random(seed), []
        while goes_on():
            time.sleep(chance.uniform(0, 2 * MEAN_PAUSE_SECONDS))
            cell = chance.choice(site.cells)
            visits = [["/"], ["/"], [f"/cells/{cell}", f"/trends/{cell}"], ["/alerts"], [f"/labels/new?cell={cell}"]]
            times += map(site.fetch, paths := chance.choice(visits))
            if paths[0].startswith("/labels"):
                times.append(site.label_by_form(cell))
        return times

    with ThreadPoolExecutor(BROWSERS) as browsers:
        times = [seconds for browser in browsers.map(browse, range(BROWSERS)) for seconds in browser]
    return statistics.quantiles(times, n=20)[-1]
