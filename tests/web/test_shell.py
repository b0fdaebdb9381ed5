from tests.web.support import text_of


def test_an_unknown_page_says_so(viewer):
    response = viewer.get("/no-such-page")
    assert response.status_code == 404
    assert "There is no such page" in text_of(response)
