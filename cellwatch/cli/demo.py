"""The command that serves a simulated plant."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from cellwatch.cli.context import say
from cellwatch.cli.serving import exit_when_told, port_option


@click.command()
@port_option
@click.option("--cells", type=click.IntRange(10, 2000), default=300, show_default=True, help="The potline's size.")
def demo(port: int | None, cells: int) -> None:
    """Serve a simulated plant, in a temporary folder."""
    say("Building a simulated plant. Nothing in it is real, and it is deleted at the end.")
    exit_when_told()
    with tempfile.TemporaryDirectory(prefix="cellwatch-demo-", ignore_cleanup_errors=True) as folder:
        _serve(Path(folder), port, cells)


def _serve(folder: Path, port: int | None, cells: int) -> None:
    from cellwatch.demo import plant
    from cellwatch.jobs.schedule import working
    from cellwatch.web.server import address_of, listen

    service = plant.create(folder)
    with closing(service.store):
        with _steps() as begin:
            server = listen(service, "127.0.0.1", port, simulated=True)  # first, as the port may be taken
            built = plant.fill(service, folder, cells, begin=begin)
        say(f"\nOpen {address_of(server)} and sign in.")
        say(f"  User:      {', '.join(plant.ROLES[:-1])} or {plant.ROLES[-1]}\n  Password:  {built.password}")
        say("Ctrl-C ends the demo.\n")
        with built.feed.running(), working(service):
            server.run()


@contextmanager
def _steps() -> Iterator[Callable[[str], None]]:
    """A line for each step, in place of the jobs' own messages, and a spinner on a terminal."""
    import logging

    from rich.console import Console

    console, log = Console(stderr=True, highlight=False), logging.getLogger("cellwatch")
    level = log.level
    log.setLevel(logging.WARNING if level == logging.INFO else level)
    try:
        with console.status(""):
            yield lambda step: console.print(f"  {step}")
    finally:
        log.setLevel(level)


COMMANDS = [demo]
