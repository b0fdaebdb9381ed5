"""Serving the app."""

import logging
import socket
from typing import Any

import waitress

from cellwatch.errors import CellwatchError
from cellwatch.jobs.service import Service
from cellwatch.web.app import create_app

THREADS = 8
CONNECTIONS = 400  # each open browser keeps several alive

log = logging.getLogger(__name__)


def listen(service: Service, host: str | None, port: int | None, *, simulated: bool = False) -> Any:
    """A waitress server that already holds its port. `run()` serves until it is interrupted."""
    settings, app = service.config.web, create_app(service, simulated=simulated)
    listener = _bind(host or settings.host, settings.port if port is None else port)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits for a thread
    server = waitress.create_server(
        app,
        sockets=[listener],
        ident="cellwatch",
        threads=THREADS,
        connection_limit=CONNECTIONS,
        max_request_body_size=2 * app.config["MAX_CONTENT_LENGTH"],  # up to here, the app explains its refusal
        clear_untrusted_proxy_headers=False,  # the app itself decides which proxies to believe
    )
    log.info("The pages are at %s", address_of(server))
    return server


def address_of(server: Any) -> str:
    host = f"[{server.effective_host}]" if ":" in server.effective_host else server.effective_host
    return f"http://{host}:{server.effective_port}/"


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CellwatchError(
            "Cannot listen on %(host)s, port %(port)s: %(cause)s. Choose another with --host or --port.",
            host=host,
            port=port,
            cause=str(error.strerror).partition(" (while")[0],
        ) from None
