"""An operator's shift, and what goes wrong in one."""

import re
from datetime import timedelta

import pandas as pd
import pytest
import time_machine
from playwright.sync_api import expect

from cellwatch.jobs import accounts, schedule
from cellwatch.jobs.alert import alert
from cellwatch.store import models, runs
from cellwatch.store.tables import utc_now
from tests.browser.support import assert_accessible, sign_in
from tests.support import daily_readings, learnable_plant, load
from tests.web.support import PASSWORD, finish_run, give_states, labels_in_force, suggest_today

SWING = {"indicator": "swing", "value": 9.4, "usual": 5.0, "against": "cell", "weight": 0.7}
CELLS = ["1101", "1102", "1103", "1201", "2101"]


@pytest.fixture
def plant(new_service):
    service = new_service()
    load(service, pd.concat([daily_readings(CELLS, days=40, swing=5.0), daily_readings(["2102"], temperature=940.0)]))
    give_states(service, dict.fromkeys(CELLS, "F") | {"1102": "L", "1201": "H"}, reasons=[SWING])
    suggest_today(service, ["1101", "2101"])
    finish_run(service, "sync")
    return service


def choose(page, word):
    page.locator(".choice", has_text=word).click()


def test_an_operator_works_a_shift(open_page, plant, screen):
    alert(plant)
    page = open_page(plant, "operator", screen)
    expect(page.locator(".visit")).to_contain_text(["Swing lately 9.4 mV", "Temperature 940 °C, above 929"])
    assert_accessible(page)
    page.locator(".chip", has_text="Over-stable").click()
    expect(page.locator(".rooms a:visible")).to_have_text(["1201"])

    page.locator(".visit").first.click()
    expect(page.locator(".chart.indicator")).to_have_count(5)
    assert_accessible(page)
    with page.expect_response("**/trends/1102?span=year"):
        page.get_by_role("link", name="Year").click()
    expect(page.get_by_role("link", name="Year")).to_have_attribute("aria-current", "true")

    page.get_by_role("link", name="Label this cell").click()
    expect(page.get_by_role("heading", name="Label cell 1102")).to_be_visible()
    expect(page.locator(":checked")).to_have_count(0)
    choose(page, "Normal")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("status").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Undone")).to_be_visible()
    choose(page, "Unstable")
    page.get_by_text("Note, superheat").click()
    page.get_by_label("Note").fill("Anode 14 is spiked")
    page.get_by_label("Judged by").fill("Li")
    assert_accessible(page)
    page.get_by_role("button", name="Save").dblclick()

    page.get_by_role("link", name="Start today’s round").click()
    for cell, name in (("1101", "Li"), ("2101", "operator")):
        expect(page.get_by_role("heading", name=f"Label cell {cell}")).to_be_visible()
        if name != "Li":
            page.get_by_role("button", name=name, exact=True).click()
        choose(page, "Normal")
        page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The round is complete")).to_be_visible()
    assert labels_in_force(plant)[["cell", "label", "operator", "note"]].values.tolist() == [
        ["1102", "L", "Li", "Anode 14 is spiked"],
        ["1101", "F", "Li", ""],
        ["2101", "F", "operator", ""],
    ]

    page.get_by_role("link", name="Alerts").click()
    page.get_by_label("Note on Cell 1102").fill("Anode changed")
    page.get_by_role("button", name="Acknowledge", exact=True).click()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".visit").first).to_contain_text("Seen by operator · Anode changed")
    page.get_by_role("link", name="中文").click()
    expect(page.locator(".visit").first).to_contain_text("摆动近期 9.4 mV")


def test_a_label_entered_on_the_page_is_used_by_the_next_scheduled_training(open_page, new_service):
    service = new_service()
    learnable_plant(service)
    finish_run(service, "sync")
    with time_machine.travel(utc_now() - timedelta(days=1)):
        finish_run(service, "train")
    page = open_page(service, "operator")
    page.locator(".rooms").get_by_role("link", name="1105").click()
    page.get_by_role("link", name="Label this cell").click()
    choose(page, "Normal")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved: cell 1105 is F.")).to_be_visible()

    schedule.run_if_due(service, "train")

    [entered] = labels_in_force(service).query("origin == 'page'")["id"]
    with service.store.read() as db:
        assert runs.last(db, "train", "succeeded").started_at > utc_now() - timedelta(hours=1)
        assert entered in set(models.verdicts_of(db, models.serving(db).id)["label_id"])


def test_a_cell_is_found_and_labelled_by_keyboard_without_javascript(open_page, plant):
    page = open_page(plant, "operator", java_script_enabled=False)
    page.get_by_label("Find a cell").fill("1103")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Label this cell").press("Enter")
    page.get_by_role("radio").first.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved: cell 1103 is F.")).to_be_visible()


def test_the_overview_refreshes_itself_and_says_when_it_cannot(open_page, plant):
    page = open_page(plant, "viewer", "wall", expected="ERR_CONNECTION_REFUSED|htmx:|401")
    page.clock.install()
    page.reload()
    page.get_by_label("Find a cell").fill("11")
    give_states(plant, {"1103": "L"}, chance=0.99)
    page.clock.fast_forward(31_000)
    expect(page.locator(".visit").first).to_contain_text("1103")
    expect(page.get_by_label("Find a cell")).to_have_value("11")
    expect(page.get_by_label("Find a cell")).to_be_focused()

    page.route("**/*", lambda route: route.abort("connectionrefused"))
    page.clock.fast_forward(31_000)
    expect(page.get_by_text("The server does not answer")).to_be_visible()
    expect(page.locator("#overview")).to_have_class(re.compile("frozen"))
    expect(page.get_by_text("Newest reading")).to_be_hidden()
    page.unroute("**/*")
    page.clock.fast_forward(31_000)
    expect(page.get_by_text("This page is not live")).to_be_hidden()

    accounts.set_enabled(plant, "viewer", False)
    page.clock.fast_forward(31_000)
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()


def test_a_label_whose_answer_is_lost_is_sent_again_and_stored_once(open_page, plant):
    def lose_the_answer(route):
        route.fetch()
        route.abort("connectionreset")

    page = open_page(plant, "operator", "phone", expected="ERR_CONNECTION_RESET")
    page.clock.install()
    page.goto("/labels/new?cell=1101")
    page.route("**/labels/new", lose_the_answer, times=1)
    choose(page, "Unstable")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("the server does not answer. Keep")).to_be_visible()
    page.clock.fast_forward(6_000)
    expect(page.get_by_text("Saved: cell 1101 is L.")).to_be_visible()
    assert len(labels_in_force(plant)) == 1


def test_an_ended_sign_in_loses_nothing_that_was_typed(open_page, plant):
    page = open_page(plant, "operator", "phone", expected="401")
    page.goto("/labels/new?cell=1101")
    choose(page, "Unstable")
    page.get_by_text("Note, superheat").click()
    page.get_by_label("Note").fill("炉帮薄")
    accounts.set_password(plant, "operator", PASSWORD)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Sign in again").click()
    sign_in(page, "operator")
    expect(page.get_by_label("Note")).to_have_value("炉帮薄")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved: cell 1101 is L.")).to_be_visible()
    assert labels_in_force(plant)["note"].tolist() == ["炉帮薄"]


def test_a_new_judgment_over_an_unsent_one_has_its_own_time(open_page, plant):
    page = open_page(plant, "operator", expected="ERR_CONNECTION_RESET")
    page.clock.install()
    page.goto("/labels/new?cell=1101")
    page.route("**/labels/new", lambda route: route.abort("connectionreset"), times=1)
    choose(page, "Unstable")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("the server does not answer. Keep")).to_be_visible()
    page.reload()
    page.clock.fast_forward("09:00:00")
    choose(page, "Normal")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved: cell 1101 is F.")).to_be_visible()
    assert utc_now() - labels_in_force(plant)["time"].max() < timedelta(hours=1)


def test_a_wall_display_shows_1500_cells_without_scrolling(open_page, new_service):
    service = new_service()
    load(
        service,
        daily_readings(
            [f"{room}{section}{n:02}" for room in range(1, 7) for section in range(1, 6) for n in range(50)], days=2
        ),
    )
    page = open_page(service, "viewer", "wall")
    expect(page.locator(".rooms a")).to_have_count(1500)
    expect(page.locator(".rooms a").last).to_be_in_viewport(ratio=1)
