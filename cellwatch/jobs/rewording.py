"""Changing the plant's wording."""

from collections.abc import Mapping

from cellwatch.errors import CellwatchError
from cellwatch.jobs.service import Service
from cellwatch.language import speaking
from cellwatch.plant.states import STATES
from cellwatch.store import audit, wording


def reword(service: Service, language: str, texts: Mapping[str, str], who: str) -> None:
    """All or nothing. An empty text brings back the default."""
    with service.store.write() as db:
        own = wording.load(db).own
        for key, text in texts.items():
            if text != own.get(key, {}).get(language, ""):
                wording.put(db, key, language, text)
                audit.record(db, who, "wording.set", key=key, language=language, text=text)
        with speaking(language):
            changed = wording.load(db)
            if len({changed[f"{state}.word"].casefold() for state in STATES}) < len(STATES):
                raise CellwatchError("H, F and L need three different words.")
