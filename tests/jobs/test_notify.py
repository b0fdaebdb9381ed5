import json
import logging
import threading
from contextlib import ExitStack
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from cellwatch.cli import main
from cellwatch.config import parse_config
from cellwatch.errors import CellwatchError
from cellwatch.store import alerts, notices
from tests.alerting import DAY, cells_of, line_of

MINUTE = timedelta(minutes=1)
SECRET = "s3cr3t"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(message | {"path": self.path})
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.status, server.received = 200, []
        server.url = f"json://user:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def new_line(new_service, hook):
    with ExitStack() as stack:

        def create(kind="sqlite", **settings):
            service = new_service(kind, alerts={"notify": [{"url": hook.url}]} | settings)
            return stack.enter_context(line_of(service))

        yield create


def low(*cells):
    return [{"cell": cell, "state": "L"} for cell in cells]


def titles(hook):
    return [message["title"] for message in hook.received]


def test_nothing_is_sent_or_queued_until_a_channel_is_configured(new_line, hook):
    line = new_line(notify=[])
    assert line.day(state="L")
    assert (hook.received, line.read(notices.count_unsent)) == ([], 0)


def test_each_room_gets_one_digest_and_only_once(new_line, hook, store_kind):
    line = new_line(store_kind, pages_url="https://plant.example/cellwatch/")
    line.after(DAY, *low("1101", "2101"), {"cell": "1201", "temperature": 975})
    line.after(20 * MINUTE)
    assert titles(hook) == ["[cellwatch] Room 1, 2 new alerts", "[cellwatch] Room 2, 1 new alert"]
    assert hook.received[0]["message"].splitlines() == [
        "Cell 1101: Unstable (L) · since 2026-03-02 08:00",
        "Cell 1201: Temperature above its range · 975\xa0°C, range 940–960\xa0°C · since 2026-03-02 08:00",
        "https://plant.example/cellwatch/alerts",
    ]


def test_news_waits_for_the_next_sync_and_for_ten_minutes(new_line, hook):
    line = new_line()
    line.ran("sync", "succeeded")
    line.after(DAY, *low("1101"))
    line.after(20 * MINUTE, *low("1201"))
    assert len(hook.received) == 1
    for cell in ("1301", "1401", "1501"):
        line.ran("sync", "succeeded")
        line.after(5 * MINUTE, *low(cell))
    assert [title.split(", ")[1] for title in titles(hook)] == ["1 new alert", "2 new alerts", "2 new alerts"]


def test_a_long_digest_counts_the_rest(new_line, hook):
    new_line().after(DAY, *low(*(cell for section in range(11, 20) for cell in cells_of(section, 3))))
    assert hook.received[0]["message"].splitlines()[20:] == ["And 7 more."]


def test_digests_are_in_the_plants_language(new_line, hook):
    new_line(language="zh").day(state="L")
    assert "1 条新报警" in hook.received[0]["title"]
    assert "Cell" not in hook.received[0]["message"]


def test_a_channel_hears_only_of_its_rooms_and_topics(new_line, hook):
    crew = {"name": "crew", "url": f"{hook.url}/crew", "about": "cells", "rooms": ["2"]}
    line = new_line(notify=[crew, {"name": "it", "url": f"{hook.url}/it", "about": "service"}])
    line.ran("backup", "failed")
    line.after(DAY, *low("1101", "2101"))
    heard = {each["path"].rpartition("/")[2]: each["message"].partition(" · ")[0] for each in hook.received}
    assert (heard, len(hook.received)) == (
        {"crew": "Cell 2101: Unstable (L)", "it": "Service: The backup has failed"},
        2,
    )


def test_what_could_not_be_sent_is_an_alert_and_goes_out_later_as_one_message(new_line, hook, store_kind):
    line, hook.status = new_line(store_kind), 503
    line.after(DAY, *low("1101"))
    assert "status 503" in line.message
    line.after(20 * MINUTE, *low("1201"))
    assert [each.subject for each in line.after(5 * MINUTE) if each.kind == "channel"] == ["json"]
    hook.status = 200
    line.after(5 * MINUTE)
    assert "[cellwatch] Room 1, 2 new alerts" in titles(hook)
    assert [each.kind for each in line.after(5 * MINUTE)] == ["state", "state"]
    assert line.read(notices.count_unsent) == 0


def test_a_crash_while_sending_loses_nothing(new_line, hook):
    line = new_line()
    with patch("cellwatch.jobs.notify.send", side_effect=SystemExit), pytest.raises(SystemExit):
        line.day(state="L")
    line.after(MINUTE)
    assert len(hook.received) == 1


def test_an_alert_that_cleared_before_it_got_through_is_not_sent(new_line, hook):
    line, hook.status = new_line(), 500
    line.day(state="L")
    hook.status = 200
    line.after(2 * DAY, "1101")
    assert hook.received == []


@pytest.mark.parametrize("url", ["{url}", f"nonsense://{SECRET}/{SECRET}", f"json://:{SECRET}@/{SECRET}"])
def test_no_secret_reaches_a_log_a_message_or_the_store(new_line, hook, caplog, capsys, url):
    caplog.set_level(logging.DEBUG)
    line, hook.status = new_line(notify=[{"url": url.format(url=hook.url)}]), 401
    line.day(state="L")
    for _ in range(2):
        line.after(20 * MINUTE)
    assert "failed" in line.message
    assert "channel" in [each.kind for each in line.read(alerts.open_now)]
    seen = [caplog.text, capsys.readouterr(), line.message, line.service.config, line.service.store.file.read_bytes()]
    assert SECRET not in repr([*seen, line.open(), line.read(notices.unsent)])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"notify": [{"url": SECRET}]}, "url must look like"),
        ({"notify": [{"url": f"json://h/{SECRET}"}] * 2}, "a name of its own"),
        ({"language": "de"}, "en, zh"),
    ],
)
def test_a_bad_config_names_its_fault_and_no_secret(tmp_path, settings, cause):
    with pytest.raises(CellwatchError, match=cause) as error:
        parse_config({"plant": {"timezone": "UTC"}, "alerts": settings}, tmp_path)
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(("status", "exit_code", "said"), [(200, 0, "json: Sent."), (404, 1, "status 404")])
def test_the_test_command_says_whether_each_channel_works(hook, tmp_path, status, exit_code, said):
    config, hook.status = tmp_path / "cellwatch.toml", status
    config.write_text(f'[plant]\ntimezone = "UTC"\n[[alerts.notify]]\nurl = "{hook.url}"')
    result = CliRunner().invoke(main, ["--config", str(config), "notify-test"])
    assert (result.exit_code, len(hook.received)) == (exit_code, 1 - exit_code)
    assert said in result.output
