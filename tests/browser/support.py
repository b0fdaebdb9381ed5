"""A served app, and checks on a page in Chromium."""

import threading
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from waitress import wasyncore

from cellwatch.web.server import address_of, listen
from tests.web.support import PASSWORD

SCREENS = {
    "desk": {"viewport": {"width": 1440, "height": 900}},
    "phone": {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True},
    "wall": {"viewport": {"width": 1920, "height": 1080}},
}


@contextmanager
def serving(service, **options):
    """The real server on a free loopback port. Gives its address."""
    server = listen(service, "127.0.0.1", 0, **options)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield address_of(server)
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(server._map))
        thread.join()


def sign_in(page, name):
    """On the sign-in page."""
    page.fill("[name=username]", name)
    page.fill("[name=password]", PASSWORD)
    with page.expect_navigation():
        page.press("[name=password]", "Enter")


def assert_accessible(page):
    """axe-core finds nothing serious, and the page does not scroll sideways."""
    found = Axe().run(page).response["violations"]
    serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
    assert [(fault["id"], node["html"], node["failureSummary"]) for fault in serious for node in fault["nodes"]] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
