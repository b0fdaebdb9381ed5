import pytest

from cellwatch.jobs import source_sync
from cellwatch.jobs import sync as sync_job
from tests.historians import Plant


@pytest.fixture(params=["sqlite", "postgresql", "mariadb"])
def any_plant(request, new_database):
    return Plant(new_database(request.param))


@pytest.fixture
def plant(new_database):
    return Plant(new_database("sqlite"))


@pytest.fixture
def empty(new_service):
    """A service on SQLite alone, for what does not depend on the store."""
    return new_service()


@pytest.fixture
def no_refresh(monkeypatch):
    """Statuses take most of a small sync's time."""
    monkeypatch.setattr(sync_job, "refresh", lambda *_, **__: None)


@pytest.fixture
def large(monkeypatch):
    """Makes a few rows count as a large table, which is read by windows."""
    monkeypatch.setattr(source_sync, "SMALL_TABLE_ROWS", 0)
    monkeypatch.setattr(source_sync, "WINDOW_ROWS", 20)
