import shutil

import pytest

from cellwatch.config import parse_config
from cellwatch.store import schema
from cellwatch.store.database import Store
from tests.backups.support import ZONE


@pytest.fixture
def file(tmp_path):
    return tmp_path / "out" / "backup.db"


@pytest.fixture
def no_store(new_database, tmp_path):
    """Gives the config and the store of a database in which nothing was ever created."""
    stores = []

    def create(kind="sqlite"):
        config = parse_config({"plant": {"timezone": ZONE}, "store": {"url": new_database(kind)}}, tmp_path)
        stores.append(Store.at(config.store.address))
        return config, stores[-1]

    yield create
    for store in stores:
        store.close()


@pytest.fixture
def release_the_next_format(tmp_path, monkeypatch):
    def release():
        folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions" / "next.py").write_text(
            "from tests.backups.support import add_a_table as upgrade\n"
            f"revision, down_revision = '9000', '{schema.REVISION}'\n"
        )
        monkeypatch.setattr(schema, "MIGRATIONS", folder)
        monkeypatch.setattr(schema, "REVISION", "9000")

    return release
