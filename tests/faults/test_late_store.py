"""After a power cut, cellwatch's host may be up before the database's is."""

import os
from contextlib import closing, suppress
from urllib.request import urlopen

import pytest

from cellwatch.store import runs
from tests.faults.rig import Cable, Process, free_port, wait_until, write_config
from tests.support import read

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL and process groups")


def is_serving(port):
    with suppress(OSError), closing(urlopen(f"http://127.0.0.1:{port}/healthz", timeout=30)) as answer:
        return answer.status == 200


@pytest.mark.parametrize("command", ["run", "serve", "worker"])
def test_a_process_that_starts_before_its_store_says_so_and_waits(new_service, tmp_path, request, command):
    service, port = new_service("postgresql"), free_port()
    with Cable(service.config.store.address) as cable:
        cable.pull()
        blocks = {"plant": {"timezone": "Asia/Shanghai"}, "store": {"url": cable.url}, "web": {"port": port}}
        process = Process(write_config(tmp_path / "cabled.toml", blocks), command)
        request.addfinalizer(process.kill)
        wait_until(process.log.read_text, "it has said something")
        assert process.log.read_text().startswith("Waiting for the store. OperationalError")
        cable.plug_in()
        wait_until(lambda: command == "worker" or is_serving(port), "the pages are served")
        wait_until(lambda: command == "serve" or read(service, runs.last_finished, "sync"), "a job has run")
