"""Commands that run one job, once."""

import click

from cellwatch.cli.context import run_once


@click.command()
@click.option("--full", is_flag=True, help="Read each historian whole, to catch old corrections now.")
def sync(full: bool) -> None:
    """Read new and corrected rows from the historians."""
    run_once("sync", full=full)


@click.command()
def train() -> None:
    """Clean the labels and train a model."""
    run_once("train")


@click.command()
def score() -> None:
    """Give a state to every reading that has none."""
    run_once("score")


COMMANDS = [sync, train, score]
