"""The `cellwatch` command. Its modules import nothing heavy until a command runs, so that --help is quick."""

from pathlib import Path
from typing import Any

import click

from cellwatch.cli import accounts, alerts, backup, demo, files, jobs, serving, setup
from cellwatch.errors import describe


class Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            if context.params["verbose"]:
                raise
            raise click.ClickException(describe(error)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    default="cellwatch.toml",
    envvar="CELLWATCH_CONFIG",
    show_default=True,
    help="The settings file.",
)
@click.option("--verbose", is_flag=True, help="Log details, and show tracebacks.")
@click.version_option(package_name="cellwatch")
@click.pass_context
def main(context: click.Context, config: Path, verbose: bool) -> None:
    """Monitor the superheat stability of aluminium electrolysis cells."""
    from cellwatch.logs import log_to_stderr

    log_to_stderr("DEBUG" if verbose else "INFO")
    context.obj = config


for module in (accounts, alerts, backup, demo, files, jobs, serving, setup):
    for command in module.COMMANDS:
        main.add_command(command)
