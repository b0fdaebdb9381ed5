"""Commands that set cellwatch up."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cellwatch.cli.context import config_path, read_config, say
from cellwatch.errors import CellwatchError

if TYPE_CHECKING:
    import pandas as pd

    from cellwatch.config import Config
    from cellwatch.config.historian import Historian
    from cellwatch.sources.diagnosis import Diagnosis

SHOWN_READINGS = 8
PASSWORD_VARIABLE = "${HISTORIAN_PASSWORD}"


@click.command()
@click.option("--timezone", help="The plant's zone for a new config, such as Asia/Shanghai. By default, this host's.")
@click.option("--historian", metavar="URL", help="Look at this database's tables, and propose how to read them.")
def init(timezone: str | None, historian: str | None) -> None:
    """Create or upgrade the store, and write a commented config if there is none."""
    from cellwatch.jobs.backup import before_upgrade
    from cellwatch.jobs.service import Service

    if not config_path().exists():
        _write_config(config_path(), timezone, with_example=not historian)
    config = read_config()
    if timezone and timezone != config.plant.timezone:
        raise CellwatchError(
            "%(path)s already says %(zone)s. Change it there.", path=config_path(), zone=config.plant.timezone
        )
    if copy := before_upgrade(config):
        say(f"The store is backed up in {copy}.")
    store = Service.create(config).store
    store.close()
    say(f"The store is ready: {store.file or store.engine.url.set(query={})}")
    if historian:
        _propose(historian, config)
    if historian or config.historian:
        say("Next: `cellwatch check` shows what would be read, and `cellwatch sync` reads it.")
    else:
        say("Next: `cellwatch init --historian URL`, or `cellwatch import readings FILE`.")
    say("Then: `cellwatch user add NAME --role admin`, and `cellwatch run`.")


@click.command()
def check() -> None:
    """Test the config and each historian, and show what would be read. It changes nothing."""
    config = read_config()
    say(f"{config_path()} is valid. The plant's zone is {config.plant.timezone}.")
    faults = _check_store(config) + _check_historians(config)
    if not config.historian:
        say("It has no [[historian]] block, so readings can come only from files.")
    if faults:
        raise click.ClickException(f"Faults to put right: {faults}.")
    say("No fault found.")


def _write_config(path: Path, timezone: str | None, with_example: bool) -> None:
    from cellwatch.config import parse_config
    from cellwatch.config.starter import EXAMPLE_HISTORIAN, starter_config

    zone = timezone or _host_zone()
    text = starter_config(zone) + (EXAMPLE_HISTORIAN if with_example else "")
    parse_config(tomllib.loads(text), path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)  # it may come to hold passwords
    path.write_text(text, encoding="utf-8")
    origin = "" if timezone else ", which is this host's. If the plant's is another, change it and run `init` again"
    say(f"Wrote {path}, with the time zone {zone}{origin}.")


def _host_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError, OSError):
        raise CellwatchError("This host's time zone is not known. Give the plant's with --timezone.") from None


def _propose(url: str, config: "Config") -> None:
    """Into a config that has no historian yet; otherwise onto standard output, and without the password."""
    from pydantic import ValidationError

    from cellwatch.config.base import Database
    from cellwatch.config.starter import historian_block
    from cellwatch.sources.connection import explain
    from cellwatch.sources.proposal import propose

    try:
        database = Database(url=url)
    except ValidationError as error:
        raise click.BadParameter(
            error.errors()[0]["msg"].removeprefix("Value error, "), param_hint="--historian"
        ) from None
    try:
        proposals, others = propose(database, config)
    except Exception as error:
        raise click.ClickException(f"The historian cannot be read. {explain(error, database)}") from None
    if not proposals:
        raise click.ClickException(
            "No table has known names for the cell, the time and an indicator. Write a [[historian]] block as "
            f"docs/historians.md shows. The tables are: {', '.join(others[:50]) or 'none'}."
        )
    shown, written = (
        "".join(
            historian_block(access | each.settings, each.doubts, commented_out=not each.is_usable) for each in proposals
        )
        for access in (_access(database.url, hidden=True), _access(database.url, hidden=False))
    )
    click.echo(shown)
    if config.historian:
        say(f"{config_path()} has historians already, so it is unchanged. Add what you want of the above.")
        return
    if shown != written:
        config_path().chmod(config_path().stat().st_mode & 0o770)
        say(f'The config now holds the password. To keep it out, write password = "{PASSWORD_VARIABLE}" there.')
    with config_path().open("a", encoding="utf-8") as file:
        file.write(written)
    say(f"Added the above to {config_path()}.")


def _access(url: str, hidden: bool) -> dict[str, str]:
    from sqlalchemy import make_url

    from cellwatch.sources.connection import SECRET_OPTIONS

    address = make_url(url)
    secret = {key: "HIDDEN" for key in address.query if hidden and key.lower() in SECRET_OPTIONS}
    bare = address._replace(password=None).update_query_dict(secret).render_as_string()
    return {"url": bare} | ({"password": PASSWORD_VARIABLE if hidden else address.password} if address.password else {})


def _check_store(config: "Config") -> int:
    from contextlib import closing

    from cellwatch.sources.connection import explain
    from cellwatch.store import schema
    from cellwatch.store.database import Store

    try:
        with closing(Store.at(config.store.address)) as store:
            if schema.revision_of(store) is None:
                say("There is no store yet. `cellwatch init` creates it.")
            else:
                schema.verify(store, config.plant.timezone)
    except Exception as error:
        say(f"FAULT in the store: {explain(error, config.store)}")
        return 1
    return 0


def _check_historians(config: "Config") -> int:
    from cellwatch.plant.calendar import Calendar
    from cellwatch.sources.advice import are_apart

    found = [_check_historian(block, config) for block in config.historian]
    times = [each.readings["time"] for each in found if each and len(each.readings)]
    if are_apart(times, Calendar(config.plant.zone, config.plant.shifts)):
        say(
            "\nNote: The tables have different times of day, so their rows become separate readings. "
            'To join them, give each block gather = "day" or "shift".'
        )
    return sum(sum(finding.is_fault for finding in each.findings) if each else 1 for each in found)


def _check_historian(block: "Historian", config: "Config") -> "Diagnosis | None":
    from cellwatch.sources import historian
    from cellwatch.sources.connection import explain
    from cellwatch.sources.diagnosis import diagnose
    from cellwatch.store.tables import utc_now

    try:
        with historian.opened(block, config) as reader:
            diagnosis = diagnose(reader, utc_now())
    except Exception as error:
        say(f"\nFAULT: {block.name} cannot be read. {explain(error, block)}")
        return None
    say(f"\n{block.name}: {diagnosis.summary}")
    if len(diagnosis.readings):
        click.echo(_as_table(diagnosis.readings, config))
    for text, is_fault in sorted(diagnosis.findings, key=lambda finding: not finding.is_fault):
        say(f"{'FAULT' if is_fault else 'Note'}: {text}")
    return diagnosis


def _as_table(readings: "pd.DataFrame", config: "Config") -> str:
    newest = readings.sort_values(["time", "cell"], ascending=[False, True]).head(SHOWN_READINGS)
    times = [time.astimezone(config.plant.zone).isoformat() for time in newest["time"]]
    return newest.assign(time=times).to_string(index=False, na_rep="-", float_format="{:g}".format)


COMMANDS = [init, check]
