import tomllib
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from python_calamine import CalamineWorkbook

from cellwatch.cli import main
from cellwatch.config.starter import historian_block
from cellwatch.sources import writing
from tests.historians import COLUMNS

READINGS = "cell,time,temperature,metal_level\n0101,2024-03-25 08:00,950.25,250\n=1+1,2024-03-25,921,\n"
LABELS = (
    "cell,time,label,operator,note,superheat\n"
    '0101,2024-03-25,H,张伟,=1+1,-0.02\n0101,2024-03-26,F,@li,"{=2}",\n0101,2024-03-27,L,,"\'\'-a, ""b""\nc",\n'
)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cellwatch(*arguments, fails=False):
    result = CliRunner().invoke(main, ["--verbose", *arguments] if not fails else arguments, catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result


def init(*arguments, **options):
    return cellwatch("init", "--timezone", "Asia/Shanghai", *arguments, **options)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8", newline="")
    return name


def blocks():
    return tomllib.loads(Path("cellwatch.toml").read_text(encoding="utf-8"))["historian"]


def configure(plant, **settings):
    write("cellwatch.toml", '[plant]\ntimezone = "Asia/Shanghai"\n' + historian_block(plant.block(**settings), []))


def test_init_says_which_zone_it_took_and_keeps_an_existing_config(monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Europe/Oslo")
    assert "Europe/Oslo, which is this host's" in cellwatch("init").stderr
    written = Path("cellwatch.toml").read_bytes()
    assert "Next:" in cellwatch("init").stderr
    assert "already says Europe/Oslo" in init(fails=True).stderr
    assert Path("cellwatch.toml").read_bytes() == written


def test_a_misspelt_zone_writes_nothing():
    assert "Asia/Shanghai" in cellwatch("init", "--timezone", "Asia/Shangai", fails=True).stderr
    assert list(Path().iterdir()) == []


def test_init_proposes_blocks_that_pass_the_check(any_plant):
    wide = "PotNo INTEGER, riqi INTEGER, 电解温度 REAL, lvshp REAL, FZB REAL, jialiaocishu REAL"
    for name in ("daily", "daily_bak"):
        any_plant.table(name, wide, [(101, 20240325, 950, 25, 1.25, 700)])
    tags = [(f"Room{room}.Pot{room}01.Noise", 1711348200000, 15, 192) for room in (1, 2)]
    any_plant.table("tags", "TagName VARCHAR(40), t_stamp BIGINT, Value REAL, Quality INTEGER", tags)
    any_plant.table("staff", "name VARCHAR(9)")
    init()
    init("--historian", any_plant.url)
    daily, tagged = blocks()
    assert daily["units"] == {"metal_level": "cm", "molecular_ratio": "weight"}
    assert set(daily["columns"]) == {"cell", "time", "temperature", "metal_level", "molecular_ratio"}
    assert (tagged["tags"], tagged["good_quality"]) == ({"needle_vibration": "Room*.Pot{cell}.Noise"}, [192])
    assert "101 2024-03-25T00:00:00+08:00 250 2.5 950" in " ".join(cellwatch("check").stdout.split())
    assert "unchanged" in init("--historian", any_plant.url).stderr
    assert len(blocks()) == 2


def test_init_lists_the_tables_if_it_knows_none(plant):
    assert "tables are: staff" in init("--historian", plant.table("staff", "name").url, fails=True).stderr


def test_a_refused_password_is_not_shown(new_database):
    url = new_database("mariadb").replace("://", "://nobody:s3cret@", 1)
    url = url[: url.index("@") + 1] + url.rpartition("@")[2]
    output = init("--historian", url, fails=True).output
    assert "cannot be read" in output and "s3cret" not in output


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"cell": "pot", "time": "day", "metal_level": "cm"}, 'units = { metal_level = "cm" }'),
        ({"cell": "pot", "time": "day", "temperature": "cm"}, "Is it the right column?"),
        ({"cell": "pot", "time": "day", "metal_level": "DJZSP"}, "usual name for bath_level"),
        ({"cell": "pot", "time": "cm", "bath_level": "DJZSP"}, "no usable time"),
        ({"cell": "cm", "time": "day", "bath_level": "DJZSP"}, "repeat a cell and time"),
        ({"cell": "pots", "time": "day", "bath_level": "DJZSP"}, "The nearest is pot"),
    ],
)
def test_check_catches_a_wrong_unit_or_column(plant, columns, message):
    plant.table("daily", "pot, day, cm, DJZSP", [(pot, "2024-03-25", 25, 190) for pot in range(4)])
    configure(plant, columns=columns)
    assert message in cellwatch("check", fails=True).stderr
    assert not Path("cellwatch.db").exists()


@pytest.mark.parametrize(
    ("offset", "setting", "message"),
    [(0, {}, "hours old"), (8, {"timezone": "UTC"}, "in the future"), (0, {"timezone": "UTC"}, None), (8, {}, None)],
)
def test_check_catches_a_wrong_zone(plant, offset, setting, message):
    times = [datetime.now(UTC) + timedelta(hours=offset, minutes=-10 * ago) for ago in range(9)]
    plant.wide([(at, "101", f"{time:%F %T}", 950, 2.5) for at, time in enumerate(times)])
    configure(plant, columns=COLUMNS, gather="day", **setting)
    assert (message or "No fault") in cellwatch("check", fails=bool(message)).stderr


def test_a_folder_is_imported_though_one_of_its_files_is_refused():
    init()
    write("reports/a.csv", "nothing")
    write("reports/~$b.xlsx", "Excel's lock")
    write("reports/b.csv", f"{READINGS}3,never,950,\n")
    cellwatch("import", "readings", "reports/b.csv", "--dry-run")
    assert len(cellwatch("export", "readings").stdout.splitlines()) == 1
    said = cellwatch("import", "readings", "reports", fails=True).stderr
    assert "b.csv, line 4: row set aside: no time" in said and "1 of 2 files" in said
    assert len(cellwatch("export", "readings").stdout.splitlines()) == 3


def test_exports_begin_with_the_fixed_columns_even_when_empty():
    init()
    assert cellwatch("export", "states").stdout.startswith("cell,time,state,p_H,p_F,p_L,model")
    assert cellwatch("export", "labels").stdout.startswith("cell,time,label,operator,verdict")
    assert cellwatch("export", "flags").stdout.startswith("cell,time,indicator,value,lower,upper")
    cellwatch("import", "readings", write("r.csv", READINGS))
    assert "0101,2024-03-25T08:00:00+08:00,temperature,950.25,916.0,929.0" in cellwatch("export", "flags").stdout


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize(("kind", "content"), [("readings", READINGS), ("labels", LABELS)])
def test_an_export_imports_again_unchanged(kind, content, out, monkeypatch):
    monkeypatch.setattr(writing, "SHEET_ROWS", 3)
    init()
    cellwatch("import", kind, write("in.csv", content))
    before = cellwatch("export", kind).stdout
    cellwatch("export", kind, "--out", out)
    Path("cellwatch.db").unlink()
    init()
    cellwatch("import", kind, out)
    assert cellwatch("export", kind).stdout == before


def test_a_formula_stays_text_and_a_negative_number_a_number():
    init()
    cellwatch("import", "labels", write("in.csv", LABELS))
    for out in ("out.csv", "out.xlsx"):
        cellwatch("export", "labels", "--out", out)
    assert Path("out.csv").read_text(encoding="utf-8").startswith("\ufeffcell")
    assert "张伟,,'=1+1,-0.02\n" in Path("out.csv").read_text(encoding="utf-8")
    with CalamineWorkbook.from_path("out.xlsx") as book, zipfile.ZipFile("out.xlsx") as archive:
        assert book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1][-2:] == ["=1+1", -0.02]
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")
