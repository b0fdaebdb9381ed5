"""python -m models.papers FOLDER: the figures of the four cards, as Markdown on standard output."""

import shutil
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import click
import pandas as pd
from threadpoolctl import threadpool_limits

PROTOCOLS = ("mars", "ssnel", "clcf", "flexcon")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(PROTOCOLS), multiple=True, help="Run this protocol; may be repeated.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="dist/papers", show_default=True)
def main(folder: Path, only: tuple[str, ...], out: Path) -> None:
    """Run the papers' protocols on FOLDER's CSV files, and write each score and the diagram to --out."""
    names = only or PROTOCOLS
    _check_needs(folder, names)
    out.mkdir(parents=True, exist_ok=True)
    for name in names:
        protocol, started = import_module(f"models.papers.{name}"), time.process_time()
        click.echo(f"Running {name}...", err=True)
        with threadpool_limits(1):
            scores = pd.DataFrame(protocol.measure(folder))
        scores.to_csv(out / f"{name}.csv", index=False)
        click.echo("\n\n".join([f"# {name}", *protocol.report(scores, out), ""]))
        click.echo(f"{name} took {time.process_time() - started:.0f} CPU-seconds in Python.", err=True)


def _check_needs(folder: Path, names: tuple[str, ...]) -> None:
    """Fail now, not ten minutes in."""
    if not any(folder.glob("*.csv")):
        raise click.ClickException(f"There is no CSV file in {folder}.")
    if "mars" in names and not shutil.which("Rscript"):
        raise click.ClickException("The mars protocol needs R and its package earth. Choose others with --only.")
    for name, package in (("ssnel", "sslearn"), ("flexcon", "matplotlib")):
        if name in names and not find_spec(package):
            raise click.ClickException(f"The {name} protocol needs {package}: pip install -e '.[benchmark]'")


if __name__ == "__main__":
    main()
