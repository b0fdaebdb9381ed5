"""Commands that import and export files, and withdraw what was wrongly taken in."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cellwatch.cli.context import open_service, say
from cellwatch.errors import CellwatchError

if TYPE_CHECKING:
    import pandas as pd

    from cellwatch.jobs.importing import Import
    from cellwatch.jobs.service import Service
    from cellwatch.sources.files import Options

SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xlsm", ".xls")
LISTED_ZEROS = 10


@click.command("import")
@click.argument("kind", type=click.Choice(["readings", "labels"]))
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--encoding", help="Of a CSV file, such as gb18030. By default, the plant's setting.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For dates such as 01/02/2026.")
@click.option("--timezone", help="Of times without an offset, if they are not the plant's.")
@click.option("--date", "day", type=click.DateTime(["%Y-%m-%d"]), help="Of a report whose rows have no date.")
@click.option("--column", "columns", multiple=True, metavar="FIELD=HEADER", help="A column with an unusual header.")
@click.option("--unit", "units", multiple=True, metavar="INDICATOR=UNIT", help="Such as metal_level=cm.")
@click.option("--dry-run", is_flag=True, help="Say what would be read and rejected, and store nothing.")
def import_(kind: str, files: tuple[Path, ...], dry_run: bool, **given: Any) -> None:
    """Import readings or labels from CSV or Excel files, or from folders of them."""
    from cellwatch.jobs.importing import finish

    options, service, paths = _options(kind, **given), open_service(), list(_files_in(files))
    failures = [path for path in paths if not _import_one(service, kind, path, options, dry_run, len(paths) == 1)]
    if len(failures) < len(paths) and not dry_run:
        finish(service, "command")
    if failures:
        raise click.ClickException(f"{len(failures)} of {len(paths)} files were not imported.")


@click.command()
@click.argument("kind", type=click.Choice(["readings", "states", "flags", "labels"]))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .xlsx file.")
def export(kind: str, out: Path | None) -> None:
    """Write CSV to standard output, or CSV or Excel to a file."""
    from cellwatch.jobs import exporting
    from cellwatch.sources.writing import write_csv

    service = open_service()
    if out:
        _write_file(out, kind, exporting.export(service, kind), service)
        say(f"Wrote {out}.")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write_csv(sys.stdout, exporting.export(service, kind))


@click.command()
@click.option("--source", default="files", show_default=True, help="Or a historian's name.")
@click.option("--cell", "cells", multiple=True, help="May be repeated. By default, every cell.")
@click.option("--from", "first", type=click.DateTime(["%Y-%m-%d"]), help="The first production day.")
@click.option("--to", "last", type=click.DateTime(["%Y-%m-%d"]), help="The last production day.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def withdraw(source: str, cells: tuple[str, ...], first: datetime | None, last: datetime | None, yes: bool) -> None:
    """Delete one source's readings, such as those of a wrong import."""
    from cellwatch.jobs import withdrawing

    if not (cells or first or last):
        raise click.UsageError("Say which readings, with --cell, --from or --to.")
    service = open_service()
    keys = withdrawing.find(service, source, cells, first and first.date(), last and last.date())
    if keys.empty:
        raise CellwatchError("The source %(name)s has no such readings.", name=source)
    times = service.calendar.to_wall(keys["time"])
    what = f"{len(keys):,} readings of {keys['cell'].nunique():,} cells, {times.min()} to {times.max()}, from {source}"
    if not yes:
        click.confirm(f"Delete {what}?", abort=True, err=True)
    withdrawing.withdraw(service, source, keys, "command")
    say(f"Deleted {what}.")


def _options(
    kind: str, day: datetime | None, columns: tuple[str, ...], units: tuple[str, ...], **plain: Any
) -> "Options":
    from cellwatch.config.base import refuse_unknown
    from cellwatch.config.historian import check_units
    from cellwatch.config.plant import check_zone
    from cellwatch.sources.files import Options
    from cellwatch.sources.headers import fields_of

    try:
        refuse_unknown(_pairs(columns), list(fields_of(kind)))
        check_zone(plain["timezone"] or "UTC")
        return Options(
            day=day.date() if day else None, columns=_pairs(columns), units=check_units(_pairs(units)), **plain
        )
    except ValueError as error:
        raise click.UsageError(str(error)) from None


def _pairs(given: tuple[str, ...]) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in given)}


def _files_in(paths: tuple[Path, ...]) -> Iterator[Path]:
    """A folder's files in order of name, without the lock files that Excel leaves beside open ones."""
    for path in paths:
        inside = (file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES and file.name[0] not in "~.")
        if not (found := sorted(filter(Path.is_file, inside)) if path.is_dir() else [path]):
            raise CellwatchError("There are no CSV or Excel files in %(path)s.", path=path)
        yield from found


def _import_one(service: "Service", kind: str, path: Path, options: "Options", dry_run: bool, is_only: bool) -> bool:
    from cellwatch.jobs.importing import read_file

    try:
        with path.open("rb") as file:
            reading = read_file(service, kind, path.name, file if file.seekable() else io.BytesIO(file.read()), options)
        _say_rejected(reading)
        if reading.is_empty and len(reading.rejected):
            raise CellwatchError("No row could be used, so nothing was imported.")
    except (CellwatchError, OSError) as error:
        if is_only:
            raise click.ClickException(f"{path}: {error}") from None
        say(f"{path}: {error}")
        return False
    if not dry_run:
        reading.store("command")
    outcome = f"{reading.rows:,} {kind} would be imported." if dry_run else reading.outcome()
    say("\n  ".join([f"{path}: {outcome}", *reading.remarks(), *reading.warnings()]))
    return True


def _say_rejected(reading: "Import") -> None:
    from cellwatch.sources.aside import REASONS, shortened

    is_zero = reading.rejected["reason"] == "zero"
    for entry in reading.rejected[~is_zero | (is_zero.cumsum() <= LISTED_ZEROS)].itertuples():
        what = f"{entry.field} set aside" if entry.field else "row set aside"
        place = ", ".join(filter(None, (reading.name, entry.sheet, f"line {entry.line}")))
        say(f"{place}: {what}: {REASONS[entry.reason]} ({shortened(entry.value)!r})")
    if is_zero.sum() > LISTED_ZEROS:
        say(f"{reading.name}: {is_zero.sum() - LISTED_ZEROS:,} more zeros set aside as not measured")


def _write_file(out: Path, kind: str, frames: "Iterator[pd.DataFrame]", service: "Service") -> None:
    """Under another name until it is whole, so that a failed export spoils no earlier one."""
    from cellwatch.sources.writing import write_csv, write_workbook

    suffix, encoding = out.suffix.lower(), codecs.lookup(service.config.plant.encoding).name
    if suffix not in (".csv", ".txt", ".xlsx"):
        raise click.UsageError("--out takes a .csv or .xlsx file.")
    if not out.parent.is_dir():
        raise CellwatchError("There is no folder %(path)s.", path=out.parent)
    partial = out.with_name(f".{out.name}.partial")
    try:
        if suffix == ".xlsx":
            with partial.open("wb") as file:
                write_workbook(file, {kind: frames})
        else:  # without its byte-order mark, Excel garbles UTF-8
            with partial.open("w", encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline="") as text:
                write_csv(text, frames)
        partial.replace(out)
    except UnicodeEncodeError:
        raise CellwatchError(
            "The setting encoding (%(name)s) cannot hold this text. Use .xlsx.", name=encoding
        ) from None
    except OSError as error:
        raise CellwatchError("%(path)s cannot be written: %(why)s.", path=out, why=error.strerror or error) from None
    finally:
        with suppress(OSError):  # on a read-only disk, even for a file that is not there
            partial.unlink()


COMMANDS = [import_, export, withdraw]
