"""Commands that run one job, once."""

import click

from cellwatch.cli.context import open_service, run_once, say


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


@click.command()
def backtest() -> None:
    """Compare methods on this plant's labels, forward in time."""
    from cellwatch.jobs.train import compare_methods

    service = open_service()
    say("Foretelling later labels from earlier ones. Some labels are wrong, so no method can reach 1.")
    click.echo(compare_methods(service).to_csv(index=False, float_format="%.3f", lineterminator="\n"), nl=False)


COMMANDS = [sync, train, score, backtest]
