"""Scratch databases and a service on them. A test that takes `service` runs on SQLite and on PostgreSQL."""

import os
import uuid
from contextlib import ExitStack, contextmanager

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import create_engine

from cellwatch.config import parse_config
from cellwatch.config.base import Database
from cellwatch.jobs.service import Service

os.environ["SCIPY_ARRAY_API"] = "1"  # before scipy is imported, or scikit-learn skips one of its estimator checks

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CELLWATCH_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped, where nothing may be: {call.excinfo.value}"
    return report


@contextmanager
def scratch_database(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    server = Database(url=os.environ[variable]).address
    name = f"cellwatch_test_{uuid.uuid4().hex}"
    is_postgresql = server.get_backend_name() == "postgresql"
    engine = create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name} {'' if is_postgresql else 'CHARACTER SET utf8mb4'}")
        try:
            yield server.set(database=name).render_as_string(hide_password=False)
        finally:
            db.exec_driver_sql(f"DROP DATABASE {name} {'WITH (FORCE)' if is_postgresql else ''}")
    engine.dispose()


@pytest.fixture
def new_database(tmp_path):
    """Gives the URL of an empty "sqlite", "postgresql" or "mariadb" database."""
    with ExitStack() as stack:

        def create(kind):
            if kind == "sqlite":
                return f"sqlite:///{tmp_path / uuid.uuid4().hex}.db"
            return stack.enter_context(scratch_database(f"CELLWATCH_TEST_{kind.upper()}_URL"))

        yield create


@pytest.fixture
def new_service(new_database, tmp_path):
    """Gives a service on a new store of this kind; keywords are blocks of the config."""
    with ExitStack() as stack:

        def create(kind="sqlite", **blocks):
            plant = {"timezone": "Asia/Shanghai"} | blocks.pop("plant", {})
            config = parse_config({"plant": plant, "store": {"url": new_database(kind)}, **blocks}, tmp_path)
            service = Service.create(config)
            stack.callback(service.store.close)
            return service

        yield create


@pytest.fixture(params=["sqlite", "postgresql"])
def store_kind(request):
    return request.param


@pytest.fixture
def service(new_service, store_kind):
    return new_service(store_kind)
