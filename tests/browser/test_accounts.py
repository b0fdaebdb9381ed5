from tests.browser.support import assert_accessible
from tests.web.support import PASSWORD


def follow(page, role, name):
    with page.expect_navigation():
        page.get_by_role(role, name=name).click()


def test_an_admin_adds_a_user_and_a_display_that_signs_itself_in(new_service, open_page, screen):
    service = new_service()
    page = open_page(service, "admin", screen)
    page.goto("/admin/users")
    page.get_by_label("User name").fill("李明")
    page.get_by_label("Password").fill(PASSWORD)
    follow(page, "button", "Add the user")
    assert_accessible(page)
    follow(page, "link", "李明")
    assert_accessible(page)
    page.goto("/admin/tokens")
    page.get_by_label("Name").fill("wall")
    follow(page, "button", "Add the token")
    assert_accessible(page)
    start = page.get_by_label("Start address").input_value()
    page.goto("/admin/audit")
    assert_accessible(page)

    display = open_page(service, None, screen)
    assert_accessible(display)
    display.goto(start, wait_until="commit")
    display.wait_for_url("/")
    assert "wall" in display.locator(".account").text_content()
