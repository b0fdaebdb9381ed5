"""Signed-in clients. `viewer`, `operator`, `engineer` and `admin` are named after their roles, and share `service`."""

import pytest
from jinja2 import FileSystemBytecodeCache

from cellwatch.web.app import create_app
from tests.web.support import SignedInClient, ensure_user


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture
def app_of(compiled_templates):
    """Gives a service's app, which lets exceptions through."""
    apps = {}

    def app(service):
        if id(service) not in apps:
            apps[id(service)] = create_app(service)
            apps[id(service)].testing = True
            apps[id(service)].jinja_env.bytecode_cache = compiled_templates
        return apps[id(service)]

    return app


@pytest.fixture
def client_of(app_of):
    def client(service, role, name=None):
        ensure_user(service, name or role, role)
        app = app_of(service)
        return SignedInClient(app, app.response_class, use_cookies=True).sign_in(name or role)

    return client


@pytest.fixture
def app(app_of, service):
    return app_of(service)


@pytest.fixture
def stranger(app):
    return app.test_client()


@pytest.fixture
def viewer(client_of, service):
    return client_of(service, "viewer")


@pytest.fixture
def operator(client_of, service):
    return client_of(service, "operator")


@pytest.fixture
def engineer(client_of, service):
    return client_of(service, "engineer")


@pytest.fixture
def admin(client_of, service):
    return client_of(service, "admin")
