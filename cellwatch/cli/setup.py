"""Commands that set cellwatch up."""

import click

from cellwatch.cli.context import config_path, read_config, say


@click.command()
@click.option("--timezone", help="The plant's zone for a new config, such as Asia/Shanghai. By default, this host's.")
def init(timezone: str | None) -> None:
    """Create or upgrade the store, and write a commented config if there is none."""
    from tzlocal import get_localzone_name

    from cellwatch.jobs.service import Service

    if not config_path().exists():
        config_path().write_text(f'[plant]\ntimezone = "{timezone or get_localzone_name()}"\n', encoding="utf-8")
    Service.create(read_config()).store.close()
    say("The store is ready.")


COMMANDS = [init]
