import socket

import pytest
from click.testing import CliRunner

from cellwatch.cli import main
from cellwatch.jobs import sign_in


@pytest.fixture
def service(new_service):
    return new_service()


@pytest.fixture
def cellwatch(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = f"[plant]\ntimezone = 'Asia/Shanghai'\n[store]\nurl = '{service.config.store.url}'"
    (tmp_path / "cellwatch.toml").write_text(settings)
    return lambda command, typed=None: CliRunner().invoke(main, command, input=typed)


@pytest.mark.parametrize(
    ("option", "typed"), [("--password-stdin", " 密码 with spaces\r\n"), ("", " 密码 with spaces\n" * 2)]
)
def test_a_user_can_sign_in_with_the_password_as_it_was_given(service, cellwatch, option, typed):
    assert cellwatch(f"user add li --role operator {option}", typed).exit_code == 0
    assert sign_in.confirm_password(service, "li", " 密码 with spaces", "").role == "operator"


def test_there_is_no_user_without_a_password(cellwatch):
    result = cellwatch("user add li --role admin --password-stdin", "")
    assert (result.exit_code, result.stderr) == (1, "Error: A password has 8 to 256 characters.\n")
    assert cellwatch("user list").stdout == ""


def test_a_user_is_changed_by_name(service, cellwatch):
    cellwatch("user add li --role viewer --password-stdin", "first password")
    cellwatch("user role li --role engineer")
    cellwatch("user password li --password-stdin", "second password")
    cellwatch("user disable li")
    assert cellwatch("user list").stdout == "li\tengineer\tdisabled\n"
    cellwatch("user enable li")
    assert sign_in.confirm_password(service, "li", "second password", "").name == "li"
    assert cellwatch("user disable wang").stderr == "Error: There is no user wang.\n"


def test_a_token_is_printed_alone_and_comes_back_with_a_backup(service, cellwatch):
    (token,) = cellwatch("token add mes --role operator").stdout.splitlines()
    assert (cellwatch("backup copy.db").stdout, cellwatch("token revoke mes").exit_code) == ("", 0)
    assert sign_in.holder_of_token(service, token) is None
    assert "--replace" in cellwatch("restore copy.db").stderr
    assert cellwatch("restore copy.db --replace").exit_code == 0
    assert cellwatch("token list").stdout == "mes\toperator\n"
    assert sign_in.holder_of_token(service, token).name == "mes"


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@{}/plant", "postgresql://me@{}/plant?password=hunter2"])
def test_a_store_that_is_away_is_reported_without_its_password(cellwatch, tmp_path, url):
    cellwatch("backup copy.db")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        store = url.format(f"127.0.0.1:{deaf.getsockname()[1]}")
        (tmp_path / "cellwatch.toml").write_text(f"[plant]\ntimezone = 'Asia/Shanghai'\n[store]\nurl = '{store}'")
        for command in ("user list", "backup copy.db", "restore copy.db", "init"):
            result = cellwatch(command)
            assert (result.exit_code, "connection" in result.stderr, "hunter2" in result.output) == (1, True, False)
