"""What commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from cellwatch.config import Config
    from cellwatch.jobs.service import Service


def config_path() -> Path:
    return click.get_current_context().obj


def read_config() -> "Config":
    from cellwatch.config import load_config

    return load_config(config_path())


def open_service() -> "Service":
    from cellwatch.jobs.service import Service

    service = Service.open(read_config())
    click.get_current_context().call_on_close(service.store.close)
    return service


def say(message: str) -> None:
    """Standard output is for data alone."""
    click.echo(message, err=True)


def run_once(job: str, **options: Any) -> None:
    from cellwatch.jobs.runner import run_when_free

    outcome, message = run_when_free(open_service(), job, "command", alone=True, **options)
    if outcome != "succeeded":
        raise click.ClickException(message)
    say(message)
