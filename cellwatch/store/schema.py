"""Creating and upgrading the store, and refusing one that this program would misread."""

import pkgutil
from importlib import import_module
from pathlib import Path

from sqlalchemy import Connection, MetaData, inspect, text

from cellwatch.errors import CellwatchError
from cellwatch.store import facts
from cellwatch.store.database import Store
from cellwatch.store.tables import metadata

REVISION = "0001"  # the newest migration; named here so that opening a store need not import Alembic
MIGRATIONS = Path(__file__).with_name("migrations")


def whole_metadata() -> MetaData:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return metadata


def revision_of(store: Store) -> str | None:
    """None for a store that was never created."""
    if store.file and not store.file.exists():
        return None
    with store.read() as db:
        if not inspect(db).has_table("alembic_version"):
            return None
        return db.scalar(text("SELECT version_num FROM alembic_version"))


def verify(store: Store, timezone: str) -> None:
    revision = revision_of(store)
    if revision is None:
        place = store.file or store.engine.url.set(query={})  # the query may hold a password
        raise CellwatchError("There is no store at %(url)s. Run `cellwatch init`.", url=place)
    refuse_newer(revision)
    if revision < REVISION:
        raise CellwatchError("The store is from an older cellwatch. Run `cellwatch init` to upgrade it.")
    with store.read() as db:
        if facts.get(db, "timezone") == timezone:
            return
    with store.write() as db:
        _adopt_zone(db, timezone)


def upgrade(store: Store, timezone: str) -> None:
    refuse_newer(revision_of(store))
    if store.file:
        store.file.parent.mkdir(parents=True, exist_ok=True)
        store.file.touch(mode=0o600)  # it holds password hashes and the key that signs sign-ins
    with store.write() as db:
        migrate(db)
        _adopt_zone(db, timezone)


def migrate(db: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def refuse_newer(revision: str | None) -> None:
    if revision and revision > REVISION:
        raise CellwatchError(
            "The store is from a newer cellwatch (format %(found)s; this one reads %(known)s). Upgrade the program.",
            found=revision,
            known=REVISION,
        )


def _adopt_zone(db: Connection, timezone: str) -> None:
    stored = facts.get(db, "timezone")
    if stored != timezone and db.scalar(text("SELECT 1 FROM cells UNION ALL SELECT 1 FROM labels LIMIT 1")):
        raise CellwatchError(
            "The store's times were read in %(stored)s, but the config says %(given)s, which would double every "
            "reading. Set plant.timezone back, or use a new store.",
            stored=stored,
            given=timezone,
        )
    facts.put(db, "timezone", timezone)
