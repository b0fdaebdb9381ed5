"""Commands that keep running: the pages, the schedule, or both."""

import signal
import sys
import time
from contextlib import suppress

import click

from cellwatch.cli.context import open_service, say

port_option = click.option("--port", type=click.IntRange(0, 65535), help="The port to listen on; 8000 by default.")
host_option = click.option("--host", help="The address to listen on; 127.0.0.1 by default.")


@click.command()
@host_option
@port_option
def run(host: str | None, port: int | None) -> None:
    """Serve the pages and run the schedule."""
    from cellwatch.jobs.schedule import working
    from cellwatch.web.server import listen

    service = open_service()
    server = listen(service, host, port)
    exit_when_told()
    with working(service):
        server.run()


@click.command()
@host_option
@port_option
def serve(host: str | None, port: int | None) -> None:
    """Serve the pages only."""
    from cellwatch.web.server import listen

    server = listen(open_service(), host, port)
    exit_when_told()
    server.run()


@click.command()
def worker() -> None:
    """Run the schedule only."""
    from cellwatch.jobs.schedule import working

    exit_when_told()
    with suppress(KeyboardInterrupt), working(open_service()):
        say("The schedule is running.")
        while True:
            time.sleep(3600)


def exit_when_told() -> None:
    """SIGTERM or a closed terminal unwinds as Ctrl-C does, so that running jobs are ended and recorded."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _hang_up)


def _hang_up(number: int, frame: object) -> None:
    signal.signal(number, lambda *_: None)  # the shell and the kernel each send one
    sys.exit(0)


COMMANDS = [run, serve, worker]
