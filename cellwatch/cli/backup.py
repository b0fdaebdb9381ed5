"""Commands that back up and restore the whole store."""

from contextlib import closing
from pathlib import Path

import click

from cellwatch.cli.context import read_config, say


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the whole store to a file, also while running."""
    from cellwatch.jobs.backup import back_up
    from cellwatch.store.database import Store

    with closing(Store.at(read_config().store.address)) as store:
        say(back_up(store, file))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite a store that holds data.")
def restore(file: Path, replace: bool) -> None:
    """Fill the store from a backup. Stop cellwatch first."""
    from cellwatch.store import restoring
    from cellwatch.store.database import Store

    config = read_config()
    with closing(Store.at(config.store.address)) as store:
        restoring.restore(store, file, config.plant.timezone, replace=replace)
    say(f"Restored {file}.")


COMMANDS = [backup, restore]
