"""What views share."""

from datetime import datetime

from flask import current_app, g

from cellwatch.errors import CellwatchError
from cellwatch.jobs.service import Service
from cellwatch.plant.wording import Wording
from cellwatch.store import wording as stored_wording

LARGEST_ID = 2**31 - 1  # PostgreSQL fails on a larger one, where it should find nothing
ID = f"int(max={LARGEST_ID})"  # a route's converter


def service() -> Service:
    return current_app.extensions["cellwatch"]


def wording() -> Wording:
    if "wording" not in g:
        with service().store.read() as db:
            g.wording = stored_wording.load(db)
    return g.wording


def parse_time(text: str) -> datetime:
    """A date or a time from a form, on the plant's clock unless it has an offset."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise CellwatchError("“%(text)s” is not a time. Write it as 2026-03-31 14:30.", text=text[:40]) from None
    if not 1970 < moment.year < 2200:
        raise CellwatchError("The year %(year)s cannot be meant.", year=moment.year)
    return moment if moment.tzinfo else moment.replace(tzinfo=service().config.plant.zone)
