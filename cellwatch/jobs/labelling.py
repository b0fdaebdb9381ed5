"""Taking a label from a person, and finding the labels that training can use."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pandas as pd
from sqlalchemy import Connection, Row

from cellwatch.errors import CellwatchError
from cellwatch.jobs.history import load_potline
from cellwatch.jobs.service import Service
from cellwatch.plant.labels import MAX_NAME_LENGTH, MAX_NOTE_LENGTH, POSSIBLE_SUPERHEAT, Label, nearest_readings
from cellwatch.plant.states import STATES
from cellwatch.store import labels, readings
from cellwatch.store.tables import utc_now

EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
CLOCK_SLACK = timedelta(hours=1)
SAYING = ("label", "note", "superheat", "confirmed_by")


class RequestKeyReused(CellwatchError):
    pass


def record_label(service: Service, label: Label) -> int:
    """Stores a label, a correction or a withdrawal, and returns its id. Sent twice, it is stored once."""
    _check(label)
    label = replace(label, time=label.time.replace(microsecond=0))
    with service.store.write() as db:
        if earlier := labels.with_request_key(db, label.request_key):
            # Not the time: a retry of "now" is the same label, a little later.
            if (earlier.cell, earlier.label, earlier.operator) != (label.cell, label.label, label.operator):
                raise RequestKeyReused("This request was already used for another label.")
            return earlier.id
        # A program that sends a label again has not seen an engineer's review of it, and does not overrule it.
        newest = labels.operators_last_word(db, label) if label.origin == "api" else labels.newest_like(db, label)
        if newest and _says_the_same(newest, label):
            if label.request_key:
                labels.add_request_key(db, newest.id, label.request_key)
            return newest.id
        if not newest and not readings.is_known(db, label.cell):
            raise CellwatchError("There is no cell %(cell)s.", cell=label.cell)
        return labels.append(db, label)


def undo_label(service: Service, entry: Row, by: str) -> None:
    """Puts back what was in force before this entry, unless a later one has replaced it already."""
    with service.store.write() as db:
        if (newest := labels.newest_like(db, entry)) and newest.id == entry.id:
            earlier = labels.newest_like(db, entry, before=entry.id)
            said = {name: getattr(earlier, name) for name in SAYING} if earlier else {}
            labels.append(db, replace(Label(entry.cell, entry.time, None, entry.operator, entered_by=by), **said))
        elif newest and newest.confirmed_by and newest.entered_by != by:
            raise CellwatchError("An engineer has reviewed this label, so it cannot be undone.")


def usable_labels(service: Service, db: Connection) -> pd.DataFrame:
    """Labels in force that have an ordinary reading, with its time as `time`; one per reading and operator."""
    matches = nearest_readings(labels.with_readings_around(db), service.calendar)
    matched = labels.in_force(db).merge(matches, on="id")
    matched = matched.assign(time=matched.pop("reading_time")).sort_values("id")
    annotated = load_potline(service, db).annotate(matched)
    return matched[annotated["ordinary"]].drop_duplicates(labels.KEY, keep="last").reset_index(drop=True)


def _says_the_same(stored: Row, label: Label) -> bool:
    return all(getattr(stored, name) == getattr(label, name) for name in SAYING)


def _check(label: Label) -> None:
    least, most = POSSIBLE_SUPERHEAT
    if label.label not in (*STATES, None):
        raise CellwatchError("A label is H, F or L.")
    if not EARLIEST <= label.time <= utc_now() + CLOCK_SLACK:
        raise CellwatchError("A label's time cannot be in the future, or before 1990.")
    if len(label.operator) > MAX_NAME_LENGTH:
        raise CellwatchError("An operator's name has at most %(most)s characters.", most=MAX_NAME_LENGTH)
    if len(label.note) > MAX_NOTE_LENGTH:
        raise CellwatchError("A note has at most %(most)s characters.", most=MAX_NOTE_LENGTH)
    if "\0" in f"{label.cell}{label.operator}{label.note}{label.request_key}":
        raise CellwatchError("Text cannot hold a NUL character.")
    if label.superheat is not None and not least <= label.superheat <= most:
        raise CellwatchError("A measured superheat is between %(least)s and %(most)s °C.", least=least, most=most)
