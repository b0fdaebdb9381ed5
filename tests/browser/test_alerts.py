from playwright.sync_api import expect

from cellwatch.store.tables import utc_now
from tests.alerting import DAY, cells_of, line_of
from tests.browser.support import assert_accessible, sign_in


def test_an_operator_acknowledges_one_alert_and_shelves_another(new_service, open_page, screen):
    service = new_service()
    with line_of(service, utc_now() - DAY) as line:
        line.after(DAY, {"cell": "1101", "temperature": 975}, *({"cell": c, "state": "L"} for c in cells_of(21, 5)))
    page = open_page(service, "operator", screen)
    page.goto("/alerts")
    assert_accessible(page)
    page.get_by_label("Note on Cell 1101").fill("Measured again")
    page.keyboard.press("Enter")
    expect(page.locator("li.acknowledged")).to_contain_text("Measured again")
    page.get_by_role("link", name="Section 2-1").click()
    page.get_by_role("button", name="Shelve", exact=True).click()
    expect(page.get_by_text("Shelved until")).to_be_visible()
    assert_accessible(page)


def test_a_note_outlasts_another_alerts_button_and_an_ended_sign_in(new_service, open_page):
    service = new_service()
    with line_of(service, utc_now() - DAY) as line:
        line.after(DAY, {"cell": "1101", "state": "L"}, {"cell": "1102", "state": "L"})
    page = open_page(service, "operator")
    page.goto("/alerts")
    page.get_by_label("Note on Cell 1102").fill("Sludge")
    page.get_by_label("Note on Cell 1101").fill("Measured again")
    page.keyboard.press("Enter")
    expect(page.locator("li.acknowledged")).to_contain_text("Measured again")
    page.context.clear_cookies()
    page.get_by_label("Note on Cell 1102").press("Enter")
    sign_in(page, "operator")
    expect(page.get_by_label("Note on Cell 1102")).to_have_value("Sludge")
    page.get_by_role("link", name="Cell 1101").click()
    expect(page.get_by_label("What was found or done")).to_have_value("")
