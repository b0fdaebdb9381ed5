"""The system's Chromium on a real server. A test fails on any console error, or request to another host."""

import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.support import SCREENS, serving, sign_in
from tests.web.support import ensure_user

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")

expect.set_options(timeout=20_000)  # a busy machine is no fault


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        pytest.skip(f"there is no Chromium on PATH (looked for {', '.join(BROWSERS)})")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(params=["desk", "phone"])
def screen(request):
    return request.param


@pytest.fixture
def open_page(browser):
    """Gives a page, signed in as a user named after the role. `expected` matches errors that the test provokes."""
    faults, addresses = [], {}
    with ExitStack() as stack:

        def open_page(service, role, screen="desk", *, expected=r"(?!)", **options):
            if id(service) not in addresses:
                addresses[id(service)] = stack.enter_context(serving(service))
            address = addresses[id(service)]
            context = stack.enter_context(browser.new_context(base_url=address, **SCREENS[screen], **options))
            watch(context, address, faults, expected)
            page = context.new_page()
            page.goto("/")
            if role:
                ensure_user(service, role, role)
                sign_in(page, role)
            return page

        yield open_page
    assert faults == []


def watch(context, address, faults, expected):
    def on_console(message):
        if message.type == "error" and not re.search(expected, message.text):
            faults.append(f"{message.text} at {message.location['url']}")

    def on_request(request):
        if not request.url.startswith((address, "data:", "blob:")):
            faults.append(f"a request to {request.url}")

    context.on("console", on_console)
    context.on("request", on_request)
    context.on("weberror", lambda event: faults.append(str(event.error)))
