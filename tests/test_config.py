import pytest

from cellwatch.config import load_config
from cellwatch.errors import CellwatchError

ZONE = '[plant]\ntimezone = "Asia/Shanghai"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "cellwatch.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "cellwatch.toml")

    return read


def test_the_zone_is_enough_and_paths_are_beside_the_config(read, tmp_path):
    config = read(ZONE)
    assert config.store.address.database == str(tmp_path / "cellwatch.db")
    assert config.backup.folder == tmp_path / "backups"


def test_a_folder_with_odd_characters_in_its_name_holds_the_store(tmp_path):
    folder = tmp_path / "电解 100% #1"
    folder.mkdir()
    (folder / "cellwatch.toml").write_text(ZONE)
    assert load_config(folder / "cellwatch.toml").store.address.database == str(folder / "cellwatch.db")


def test_a_file_saved_by_notepad_with_a_byte_order_mark_is_read(read):
    assert read(ZONE + 'name = "一车间"', encoding="utf-8-sig").plant.name == "一车间"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "plant.timezone: must be set"),
        ('[plant]\ntimezon = "UTC"', "unknown key 'timezon'; the nearest known one is 'timezone'"),
        ('[plant]\ntimezone = "Asia/Shangai"', "the nearest name is 'Asia/Shanghai'"),
        (ZONE + "[rangs]", "the nearest known one is 'ranges'"),
        (ZONE + "[ranges]\ntemprature = [940, 962]", "the nearest known one is 'temperature'"),
        (ZONE + "[ranges]\ntemperature = [962, 940]", "lower limit must come first"),
        (ZONE + "[ranges]\ntemperature = [nan, 940]", "finite"),
        (ZONE + "[ranges]\nmetal_level = [22, 26]", "check the unit"),
        (ZONE + 'cell_pattern = "(\\\\d+)"', "needs a group"),
        (ZONE + 'shifts = ["08:00+08:00"]', "without an offset"),
        (ZONE + '[store]\nurl = "mysql://host/db"', "sqlite:///FILE or postgresql://"),
        (ZONE + '[store]\nurl = "sqlite:///:memory:"', "sqlite:///FILE or postgresql://"),
        (ZONE + '[store]\nurl = "${CELLWATCH_UNSET}"', "CELLWATCH_UNSET, which is not set"),
        ("[plant", "is not TOML"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(CellwatchError, match=message):
        read(text)


def test_a_password_comes_from_the_environment_and_is_never_printed(read, monkeypatch):
    monkeypatch.setenv("STORE_PASSWORD", "p@ss/hunter2")
    config = read(ZONE + '[store]\nurl = "postgresql://cellwatch@db/plant"\npassword = "${STORE_PASSWORD}"')
    assert config.store.address.password == "p@ss/hunter2"
    assert "hunter2" not in f"{config!r} {config.store.address}"


@pytest.mark.parametrize("url", ["postgresql://me:pw@hunter2@db/plant", "postgresql://me:hunter2/plant"])
def test_a_malformed_url_does_not_echo_its_password(read, url):
    with pytest.raises(CellwatchError) as refusal:
        read(ZONE + f'[store]\nurl = "{url}"')
    assert "hunter2" not in str(refusal.value)
