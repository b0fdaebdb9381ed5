from tests.browser.support import assert_accessible


def test_the_shell(open_page, new_service):
    page = open_page(new_service(), "admin")
    assert_accessible(page)
