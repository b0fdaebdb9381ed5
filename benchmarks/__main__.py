"""Times every command, page and API call, and prints a Markdown table with a column for each size."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks import pages
from benchmarks.plants import HELD_BACK, SIZES, Cost, Plant, measure, simulated_plant, timed
from cellwatch.jobs.alert import alert
from cellwatch.jobs.score import score
from cellwatch.jobs.sync import sync

PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
PATIENCE = 10  # self-training is ended once it has taken this many times as long as `train`

Rows = Iterator[tuple[str, str]]


def shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB"


def first_sync(plant: Plant) -> Rows:
    for command in ("--help", "init", "check"):
        yield f"`{command}`", shown(plant.command(command))
    ours = plant.command("sync")
    yield "first `sync`", shown(ours)
    copiers = {"copy": "by URL"} | ({"copy-with-sqlite3": "on bare sqlite3"} if plant.is_sqlite else {})
    for copier, how in copiers.items():
        peer = measure(*PEERS, copier, plant.historian_url, plant.spare_url)
        yield f"peer: pandas' `read_sql` and `to_sql`, {how}", f"{shown(peer)} ({peer.seconds / ours.seconds:.2f}×)"


def first_model(plant: Plant) -> Rows:
    for command in ("import labels labels.csv", "train", "score"):
        yield f"`{command}`", shown(plant.command(*command.split()))
    yield "`user add`", shown(plant.command("user", "add", "op1", "--role", "operator", "--password-stdin"))


def routine(plant: Plant) -> Rows:
    plant.next_readings_arrive()
    yield "routine `sync`", shown(plant.command("sync"))
    yield "routine `score`", shown(plant.command("score"))
    with plant.service() as service:
        seconds = []
        for _ in range(HELD_BACK - 1):
            plant.next_readings_arrive()
            seconds.append(timed(sync, service) + timed(score, service))
        yield "routine sync and score, start-up aside", f"{statistics.median(seconds):.2f} s"
        yield "alert job, start-up aside", f"{timed(alert, service):.2f} s"


def browsing(plant: Plant) -> Rows:
    with pages.served(plant) as site:
        for request, seconds in pages.one_at_a_time(site).items():
            yield f"`{request}`", f"{seconds * 1000:.0f} ms"
        until = time.monotonic() + 20
        yield (
            "20 browsers, 95th percentile",
            f"{pages.under_load(site, lambda: time.monotonic() < until) * 1000:.0f} ms",
        )
        with subprocess.Popen(plant.command_line("train"), stderr=subprocess.DEVNULL) as training:
            slow = pages.under_load(site, lambda: training.poll() is None)
        yield "20 browsers during training, 95th percentile", f"{slow * 1000:.0f} ms"


def occasional(plant: Plant) -> Rows:
    exports = [f"export {what} --out {what}.csv" for what in ("readings", "states", "flags", "labels")]
    others = ["sync --full", "backtest", "token add mes --role viewer", "backup copy.db", "restore copy.db --replace"]
    for command in exports + others:
        yield f"`{command}`", shown(plant.command(*command.split()))
    with (plant.folder / "readings.csv").open() as whole:
        (plant.folder / "part.csv").write_text("".join(line for line, _ in zip(whole, range(100_001), strict=False)))
    yield "`import readings`, 100,000 rows", shown(plant.command("import", "readings", "part.csv"))


def training_against_its_peer(plant: Plant) -> Rows:
    for what in ("readings", "labels"):
        plant.command("export", what, "--out", f"{what}.csv")
    ours, start = plant.command("train").seconds, time.perf_counter()
    try:
        command = [*PEERS, "self-train", "readings.csv", "labels.csv"]
        subprocess.run(command, cwd=plant.folder, timeout=PATIENCE * ours, check=True)
        ratio = f"{(time.perf_counter() - start) / ours:.1f}"
    except subprocess.TimeoutExpired:
        ratio = f"over {PATIENCE}"
    yield "`train`, times as fast as self-training around a forest", ratio


PARTS = {"routine": routine, "pages": browsing, "peer": training_against_its_peer, "rest": occasional}


@click.command(help=__doc__)
@click.option("--size", "sizes", multiple=True, type=click.Choice(list(SIZES)), default=list(SIZES))
@click.option("--part", "parts", multiple=True, type=click.Choice(["sync", *PARTS]), default=list(PARTS))
@click.option("--postgresql", metavar="URL", help="A server for scratch databases. Without it, SQLite is used.")
@click.option("--seed", default=0)
def main(sizes: tuple[str, ...], parts: tuple[str, ...], postgresql: str | None, seed: int) -> None:
    table: dict[str, dict[str, str]] = {}
    for size in sizes:
        with simulated_plant(SIZES[size], postgresql, seed) as plant:
            later = [PARTS[name] for name in parts if name in PARTS and (name != "peer" or size == "usual")]
            for part in [first_sync, first_model, *later] if later else [first_sync]:
                for what, figure in part(plant):
                    click.echo(f"{size}: {what}: {figure}", err=True)
                    table.setdefault(what, {})[size] = figure
    click.echo(f"| | {' | '.join(sizes)} |\n|---{'|--:' * len(sizes)}|")
    for what, figures in table.items():
        click.echo(f"| {what} | {' | '.join(figures.get(size, '') for size in sizes)} |")


if __name__ == "__main__":
    main()
