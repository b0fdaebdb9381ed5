from playwright.sync_api import expect

from cellwatch.store import readings
from tests.browser.support import assert_accessible
from tests.support import at


def test_what_is_imported_follows_the_settings_on_the_screen(new_service, open_page, screen):
    service = new_service()
    page = open_page(service, "engineer", screen)
    page.goto("/engineering/upload")
    content = "槽号,日期,电解温度\n1101,01/02/2024,950\n".encode("gb18030")
    page.set_input_files("[name=file]", {"name": "day.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Preview").click()
    for name, choice in (("encoding", "gb18030"), ("date_order", "mdy"), ("date_order", "dmy")):
        with page.expect_navigation():
            page.select_option(f"select[name={name}]", choice)
    assert_accessible(page)
    page.get_by_role("button", name="Import").click()
    expect(page.locator(".message.success")).to_be_visible()
    with service.store.read() as db:
        assert readings.newest_time(db) == at("2024-02-01 00:00")
