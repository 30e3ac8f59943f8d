"""Where the keyboard stands, and what a screen reader is told, while a page changes."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, expect_idle, row
from tests.support import eventually

pytestmark = pytest.mark.usefixtures("on_one_database")


def test_skip_links_lead_past_the_menu_and_the_queue(visit, hold):
    page = visit("first", f"/inbox/{hold('SKIP-1')}")
    for name in ("Skip to content", "Skip to the open item"):
        page.keyboard.press("Tab")
        expect(page.get_by_role("link", name=name)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#item-title")).to_be_focused()
    page.get_by_role("link", name="Skip to content").press("Enter")
    page.keyboard.press("Tab")
    expect(button(page, "Keyboard shortcuts")).to_be_focused()


def test_the_focus_outlives_swaps_and_pushes(visit, hold, approve):
    items = [hold(f"FOCUS-{number}") for number in range(3)]
    page = visit("first", f"/inbox/{items[2]}")
    page.get_by_label("Write to the team").fill("Looks fine")
    button(page, "Post").press("Enter")
    expect(page.get_by_label("Write to the team")).to_have_value("")
    expect(button(page, "Post")).to_be_focused()

    row(page, "FOCUS-0").focus()
    approve(items[0])
    expect(row(page, "FOCUS-1")).to_be_focused()
    expect(row(page, "FOCUS-1")).to_have_css("outline-style", "solid")

    button(page, "Approve").focus()
    approve(items[2])
    expect(page.locator("#item-title")).to_be_focused()


def test_a_new_comment_leaves_the_focus_in_view(visit, hold):
    page = visit("first", f"/inbox/{hold('SAID-1')}")
    page.get_by_label("Write to the team").fill("A long remark. " * 120)
    button(page, "Post").press("Enter")
    expect(page.locator("[id^=said-]")).to_be_visible()
    page.get_by_label("Write to the team").fill("Another long one. " * 100)
    button(page, "Post").press("Enter")
    expect(page.locator("[id^=said-]")).to_have_count(2)
    expect(button(page, "Post")).to_be_in_viewport()


def test_an_item_that_closes_can_no_longer_be_assigned(visit, hold, approve):
    item = hold("CLOSED-1")
    page = visit("first", f"/inbox/{item}")
    expect(page.get_by_text("Assign…")).to_be_visible()
    approve(item)
    expect(page.get_by_text("Assign…")).to_be_hidden()


def test_arrivals_are_announced_once_and_a_search_says_what_it_found(visit, hold):
    page = visit("first")
    # The pause between two announcements must not end, however slow the machine.
    page.evaluate(
        """() => {
            const wait = setTimeout;
            window.setTimeout = (then, ms) => wait(then, ms === 30000 ? 1e9 : ms);
        }"""
    )
    said = page.get_by_role("status").locator("#announcer")
    for number in (1, 2):
        hold(f"NEWS-{number}")
        expect(page.locator("[data-waiting-count]")).to_have_text(str(number))
        expect(said).to_have_text("New in the inbox. Items waiting: 1")
    page.get_by_role("searchbox").fill("news-2")
    expect(said).to_have_text("Items shown: 1")


def test_a_slow_request_says_so(visit, hold):
    item = hold("SLOW-1")
    page, held = visit("first", fresh=True), []
    page.route(f"**/inbox/{item}*", lambda route: held.append(route))
    row(page, "SLOW-1").click()
    expect(page.get_by_text("Still loading")).to_be_visible()
    eventually(lambda: page.evaluate("true") and held)[0].continue_()
    expect_idle(page)
    expect(page.get_by_text("Still loading")).to_be_hidden()
