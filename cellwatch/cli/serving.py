"""Commands that keep running: the pages, the schedule, or both."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import click

from cellwatch.cli.context import open_service, say

RETRY_SECONDS = 2

T = TypeVar("T")

port_option = click.option("--port", type=click.IntRange(0, 65535), help="The port to listen on; 8000 by default.")
host_option = click.option("--host", help="The address to listen on; 127.0.0.1 by default.")


@click.command()
@host_option
@port_option
def run(host: str | None, port: int | None) -> None:
    """Serve the pages and run the schedule."""
    from cellwatch.jobs.schedule import working
    from cellwatch.web.server import listen

    service = once_the_store_answers(open_service)
    server = once_the_store_answers(lambda: listen(service, host, port))
    exit_when_told()
    with working(service):
        server.run()


@click.command()
@host_option
@port_option
def serve(host: str | None, port: int | None) -> None:
    """Serve the pages only."""
    from cellwatch.web.server import listen

    server = once_the_store_answers(lambda: listen(open_service(), host, port))
    exit_when_told()
    server.run()


@click.command()
def worker() -> None:
    """Run the schedule only."""
    from cellwatch.jobs.schedule import working

    exit_when_told()
    with suppress(KeyboardInterrupt), working(once_the_store_answers(open_service)):
        say("The schedule is running.")
        while True:
            time.sleep(3600)


def once_the_store_answers(start: Callable[[], T]) -> T:
    """After a power cut, this host may be up before the database's is."""
    from sqlalchemy.exc import OperationalError

    from cellwatch.errors import describe

    told = ""
    while True:
        try:
            return start()
        except OperationalError as error:
            if (cause := describe(error)) != told:
                say(f"Waiting for the store. {cause}")
            told = cause
            time.sleep(RETRY_SECONDS)


def exit_when_told() -> None:
    """SIGTERM or a closed terminal unwinds as Ctrl-C does, so that running jobs are ended and recorded."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _hang_up)


def _hang_up(number: int, frame: object) -> None:
    signal.signal(number, lambda *_: None)  # the shell and the kernel each send one
    sys.exit(0)


COMMANDS = [run, serve, worker]
