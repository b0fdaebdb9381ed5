"""A store on a real file system of a few megabytes."""

import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from sqlalchemy import text

from cellwatch.config import load_config
from cellwatch.jobs.accounts import add_token
from cellwatch.jobs.service import Service
from cellwatch.store import labels, readings
from cellwatch.web.app import create_app
from tests.faults.rig import write_config
from tests.support import daily_readings, load, today


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - leaving))


def test_a_full_disk_gives_a_clear_error_and_no_damage(disk, tmp_path):
    blocks = {"plant": {"timezone": "Asia/Shanghai"}, "store": {"url": f"sqlite:///{disk}/cellwatch.db"}}
    config = write_config(tmp_path / "cellwatch.toml", blocks)
    service = Service.create(load_config(config))
    load(service, daily_readings())
    client = create_app(service).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {add_token(service, 'mes', 'operator')}"
    label = {"cell": "1101", "time": today().isoformat(), "label": "L"}
    daily_readings(map(str, range(2101, 2141)), days=200).to_csv(tmp_path / "readings.csv", index=False)

    def import_readings():
        command = [sys.executable, "-m", "cellwatch", "--config", config, "import", "readings", "readings.csv"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    fill(disk, leaving=150_000)
    refused = import_readings()
    assert refused.returncode == 1 and "disk is full" in refused.stderr and "Traceback" not in refused.stderr
    (disk / "filler").unlink()
    fill(disk)
    for accepted in range(100):  # a write-ahead log may still have room for a few
        answer = client.post("/api/v1/labels", json=label | {"operator": f"op{accepted}"})
        if answer.status_code != 201:
            break
    assert answer.status_code == 503 and "full" in answer.json["error"]
    assert client.get("/").status_code == 200

    (disk / "filler").unlink()
    assert import_readings().returncode == 0
    assert client.post("/api/v1/labels", json=label).status_code == 201
    with service.store.read() as db:
        assert db.scalar(text("PRAGMA integrity_check")) == "ok"
        assert (len(readings.load(db)), len(labels.in_force(db))) == (10 + 40 * 200, accepted + 1)
    service.store.close()
