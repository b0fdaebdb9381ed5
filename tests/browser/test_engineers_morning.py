from playwright.sync_api import expect

from cellwatch.store import labels, models, runs, status
from tests.browser.support import assert_accessible
from tests.engineering import busy_plant


def test_an_engineer_works_through_the_morning(new_service, open_page, screen):
    service = new_service()
    busy_plant(service)
    page = open_page(service, "engineer", screen)
    page.on("dialog", lambda dialog: dialog.accept())

    def follow(name):
        page.get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()
        assert_accessible(page)

    def press(name, then):
        page.get_by_role("button", name=name, exact=True).first.click()
        expect(page.locator("main")).to_contain_text(then)

    follow("Engineering")
    follow("Morning report")
    expect(page.locator("#section-1-1")).to_contain_text("anode 7 changed")
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel").click()
    assert download.value.suggested_filename.endswith(".xlsx")

    page.go_back()
    follow("Review")
    press("Correct to L", then="is settled: L")
    press("Confirm F", then="No label is doubted")
    follow("Operators")

    follow("Ranges")
    press("Confirm", then="The range is confirmed")
    follow("Change")
    page.get_by_label("Upper limit").fill("9")
    expect(page.locator("#preview")).to_contain_text("below the upper limit")
    page.get_by_label("Upper limit").fill("924")
    expect(page.locator("#preview")).to_contain_text("12 (30.0%)")
    page.get_by_label("Where").select_option(label="Section 1-1")
    expect(page.locator("#preview")).to_contain_text("8 (33.3%)")
    press("Save the range", then="The range is saved")

    follow("Stages")
    page.get_by_role("link", name="Mark as stopped").click()
    press("Save the stage", then="The stage is saved")

    follow("Events")
    page.get_by_label("Kind").select_option(label="Planned change")
    page.get_by_label("What happened").fill("200 kA")
    press("Save the event", then="200 kA")

    follow("Models")
    press("Roll back", then="Model 1 serves until")
    press("Retrain now", then="A training is requested")
    with service.store.write() as db:
        runs.claim(db, "train", "schedule", "host")
    expect(page.locator("main")).to_contain_text("A training is running", timeout=10_000)
    follow("Jobs")

    follow("Wording")
    page.get_by_label("Word for L").fill("Sick")
    press("Save the wording", then="The wording is saved")

    with service.store.read() as db:
        assert labels.in_force(db).query("confirmed_by == 'engineer'")["label"].tolist() == ["L", "F"]
        assert (models.serving(db).id, status.of_cell(db, "1202").stage) == (1, "stopped")
        assert [each.cell for each in status.of_all(db) if each.flags] == ["1101", "1102"]
