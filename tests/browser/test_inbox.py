"""Reviewers at work in Chromium, against one real server."""

import contextlib
import sqlite3
from datetime import datetime, timedelta

import psycopg
import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    actions_on,
    begin_rejecting,
    button,
    decide,
    expect_idle,
    expect_live,
    follow,
    open_item,
    press_when_ready,
    row,
    search,
)
from tests.support import PASSWORD

NETWORK = "ERR_INTERNET_DISCONNECTED"


def test_two_reviewers_share_one_inbox_without_reloading(site, visit, hold):
    first, second = visit("first"), visit("second")
    item = hold("ORD-001")
    hold("ORD-002")
    expect(row(second, "ORD-001")).to_contain_text("50,000.00")

    open_item(first, "ORD-001")
    expect(first).to_have_url(f"{site.url}/inbox/{item}")
    button(first, "Approve").click()
    expect(first.get_by_text("Order ORD-001 was executed for 50,000 CNY.")).to_be_visible()
    expect(row(second, "ORD-001")).to_have_count(0)

    begin_rejecting(second, "ORD-002", "approve")
    button(second, "Reject").click()
    expect(second.get_by_text("as another action")).to_be_visible()
    expect(second.get_by_label("Reason")).to_be_focused()
    second.get_by_label("Reason").fill("Unknown buyer")
    button(second, "Reject").click()
    expect(second.get_by_text("Order ORD-002 was rejected: Unknown buyer")).to_be_visible()
    expect(row(first, "ORD-002")).to_have_count(0)
    assert all(page.evaluate("window.neverReloaded") for page in (first, second))


def test_a_half_filled_form_outlives_pushes_and_anothers_decision(visit, hold, approve):
    item, page = hold("ORD-010"), visit("first")
    begin_rejecting(page, "ORD-010", "Half a")
    reason = page.get_by_label("Reason")
    place = reason.bounding_box()
    hold("ORD-011")
    expect(row(page, "ORD-011")).to_be_visible()
    assert reason.bounding_box() == place
    expect(row(page, "ORD-010")).to_have_attribute("aria-current", "true")

    approve(item)
    expect(page.get_by_text("Already decided by second: approve.")).to_be_visible()
    expect(button(page, "Approve")).to_be_disabled()
    expect(button(page, "Reject")).to_be_disabled()
    page.keyboard.type(" thought")
    expect(reason).to_have_value("Half a thought")


def test_rows_stay_put_under_the_pointer(visit, hold, approve):
    item, _, page = hold("ORD-020"), hold("ORD-021"), visit("first")
    row(page, "ORD-021").hover()
    place = row(page, "ORD-021").bounding_box()
    approve(item)
    expect(row(page, "ORD-020")).to_have_count(0)
    assert row(page, "ORD-021").bounding_box() == place
    page.locator("#pane").hover()
    expect(page.get_by_text("No longer waiting")).to_have_count(0)


def test_a_page_catches_up_after_a_lost_connection(visit, hold, approve):
    gone, _ = hold("ORD-030"), hold("ORD-031")
    page = visit("first", fresh=True, expected_errors=[NETWORK, "htmx:(afterRequest|sendError)"])
    begin_rejecting(page, "ORD-031", "Typed offline")
    page.context.set_offline(True)
    expect(page.get_by_text("the server cannot be reached")).to_be_visible()
    button(page, "Reject").click()
    expect(page.get_by_text("this may not have been sent")).to_be_visible()
    approve(gone)
    hold("ORD-032")
    expect(row(page, "ORD-030")).to_be_visible()

    page.context.set_offline(False)
    expect(row(page, "ORD-032")).to_be_visible()
    expect(row(page, "ORD-030")).to_have_count(0)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    button(page, "Reject").click()
    expect(page.get_by_text("was rejected: Typed offline")).to_be_visible()
    assert page.evaluate("window.neverReloaded")


def test_a_page_polls_when_it_cannot_have_a_socket(visit, hold):
    page = visit("first", fresh=True)
    page.route_web_socket("**/live?*", lambda socket: None)
    page.reload()
    expect(page.get_by_text("checks for changes every few seconds")).to_be_visible()
    hold("ORD-040")
    expect(row(page, "ORD-040")).to_be_visible()


def test_a_session_that_ends_in_the_middle_of_a_form_loses_no_text(site, visit, hold):
    hold("ORD-050")
    page = visit("forgotten", expected_errors="401")
    begin_rejecting(page, "ORD-050", "Worth keeping")
    page.context.clear_cookies(name="hitl_session")
    button(page, "Reject").click()
    expect(page.get_by_text("so nothing was sent")).to_be_visible()
    expect(page.locator("#main")).not_to_contain_text("ORD-050")
    expect(page.get_by_role("link", name="Sign in again in a new tab")).to_be_visible()
    with page.context.new_page() as other:
        other.goto(f"{site.url}/login")
        other.get_by_label("Username").fill("forgotten")
        other.get_by_label("Password").fill(PASSWORD)
        follow(button(other, "Sign in"))
        expect_live(other)
    follow(page.get_by_role("link", name="Try again"))
    button(page, "Reject").click()
    expect(page.get_by_text("was rejected: Worth keeping")).to_be_visible()


def test_typed_text_is_previewed_and_a_refusal_needs_confirming(visit, start):
    start("question", question="Ship it?")
    page = visit("first")
    open_item(page, "Ship it?")
    page.get_by_text("Reply…").click()
    page.get_by_label("Your reply").fill("拒绝")
    expect(page.locator(".preview code")).to_have_text('"拒绝"')
    button(page, "Reply").click()
    expect(page.get_by_text("Not sent yet")).to_be_visible()
    page.get_by_label("Send this text anyway").check()
    button(page, "Reply").click()
    expect(page.locator(".result")).to_contain_text("拒绝")


def test_a_requester_starts_a_run_follows_it_and_cancels_it(visit):
    page = visit("shop")
    follow(page.get_by_label("Main").get_by_text("Start a run"))
    follow(page.get_by_role("link", name="Order risk"))
    page.get_by_label("Order ID").fill("ORD-060")
    page.get_by_label("Amount").fill("-5")
    button(page, "Start run").click()
    expect(page.get_by_label("Amount")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Amount").fill("20000")
    follow(button(page, "Start run"))
    expect(page.get_by_role("link", name="Order ORD-060")).to_be_visible()
    page.get_by_text("Cancel run…").click()
    page.get_by_label("Reason for cancelling").fill("Ordered twice")
    button(page, "Cancel run").click()
    expect(page.locator(".result")).to_contain_text("Ordered twice")


def test_ten_items_are_cleared_by_keyboard_alone(site, visit, hold):
    items = [hold(f"KEY-{number}") for number in range(10)]
    page = visit("first")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Take next")
    page.keyboard.press("Escape")
    search(page, "key-", rows=10)
    page.keyboard.press("j")
    press_when_ready(page, "KEY-0", "j")
    press_when_ready(page, "KEY-1", "k")
    press_when_ready(page, "KEY-0", "c")
    expect(page.get_by_text("Claimed by you", exact=True)).to_be_visible()
    for number in range(8):
        if number % 3 == 1:
            press_when_ready(page, f"KEY-{number}", "r")
            page.keyboard.type("a jack, x? r")
            page.keyboard.press("Control+Enter")
        else:
            press_when_ready(page, f"KEY-{number}", "a")
    expect(page.locator(".last")).to_contain_text("KEY-7 was rejected: a jack, x? r")
    assert "q=key-" in page.url
    expect(page.locator(".row")).to_have_count(2)
    press_when_ready(page, "KEY-8", "X", "A")
    press_when_ready(page, "Approve 2 items?", "Control+Enter")
    expect(page.get_by_text("You approved 2 items")).to_be_visible()
    expect(page.locator(".row")).to_have_count(0)
    approved, rejected = ("first", "approve", None), ("first", "reject", "a jack, x? r")
    expected = [[rejected if number in (1, 4, 7) else approved] for number in range(10)]
    assert [actions_on(site, item) for item in items] == expected
    assert page.evaluate("window.neverReloaded")


@pytest.mark.usefixtures("large_needs_two")
def test_one_order_goes_through_two_approvers(visit, start):
    start("order_risk", order_id="TWO-1", amount="90000")
    first, second = visit("treasurer"), visit("controller")
    for page in (first, second):
        open_item(page, "TWO-1")
    button(first, "Claim").click()
    expect(row(second, "TWO-1")).to_contain_text("treasurer")
    expect(button(second, "Approve")).to_be_disabled()
    decide(first, "Approve")
    expect(first.get_by_text("You have agreed")).to_be_visible()
    expect(button(first, "Approve")).to_be_disabled()
    expect(row(second, "TWO-1")).to_contain_text("1 of 2")
    expect(second.get_by_text("Still needed, from: controller")).to_be_visible()
    button(second, "Approve").click()
    for page in (first, second):
        expect(page.get_by_text("Order TWO-1 was executed")).to_be_visible()
        expect(page.locator(".outcome .decision")).to_contain_text(["treasurer", "controller"])
        assert page.evaluate("window.neverReloaded")


@pytest.mark.usefixtures("large_needs_two")
def test_an_edit_by_another_needs_a_reload_that_keeps_typed_text(site, visit, start):
    item = start("ask", title="Refund it?", details={"amount": 60000}, editable=["amount"])
    page = visit("controller")
    begin_rejecting(page, "Refund it?", "Too much")
    edit = {"action": "edit", "value": {"amount": 55000}}
    site.api("treasurer").post(f"/approvals/{item}/decisions", json=edit).raise_for_status()
    expect(page.get_by_label("Proposed answer")).to_contain_text("55000")
    expect(button(page, "Approve")).to_be_disabled()
    button(page, "Reload the item").click()
    expect(button(page, "Approve the proposed answer")).to_be_enabled()
    expect(page.get_by_label("Reason")).to_have_value("Too much")
    button(page, "Approve the proposed answer").click()
    decide(page, "Discard and go on")
    expect(page.locator(".outcome")).to_contain_text("controller agreed")


def test_a_held_key_or_a_double_click_answers_one_item(site, visit, hold):
    items = [hold(f"ONCE-{number}") for number in range(3)]
    page = visit("first")
    search(page, "once-", rows=3)
    page.keyboard.press("j")
    press_when_ready(page, "ONCE-0")
    page.keyboard.down("a")
    press_when_ready(page, "ONCE-1")
    page.keyboard.down("a")
    page.keyboard.up("a")
    page.keyboard.press("Alt+a")
    for options in ({"isComposing": True}, {"keyCode": 229}):
        page.locator("#item-title").dispatch_event("keydown", {"key": "a", **options})
    page.keyboard.press("c")
    expect(page.get_by_text("Claimed by you", exact=True)).to_be_visible()
    assert actions_on(site, items[1]) == []

    button(page, "Approve").click()
    press_when_ready(page, "ONCE-2")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.press("c")
    expect(page.get_by_text("Claimed by you", exact=True)).to_be_visible()
    assert [len(actions_on(site, item)) for item in items] == [1, 1, 0]


def test_drafts_survive_moving_and_reloading_until_a_decision_or_sign_out(visit, hold):
    hold("DRAFT-1"), hold("DRAFT-2")
    page = visit("drafter")

    def drafts():
        return page.evaluate("Object.keys(sessionStorage).filter(k => k.includes('draft')).length")

    begin_rejecting(page, "DRAFT-1", "First thought")
    begin_rejecting(page, "DRAFT-2", "Second thought")
    open_item(page, "DRAFT-1")
    expect(page.get_by_label("Reason")).to_have_value("First thought")
    page.reload()
    expect(page.get_by_label("Reason")).to_have_value("First thought")
    button(page, "Reject").click()
    expect(page.get_by_label("Reason")).to_have_value("Second thought")
    assert drafts() == 1
    with page.context.new_page() as other:
        other.goto(page.url)
        expect_live(other)
        follow(button(page, "Sign out"))
        expect(other.get_by_text("You can no longer see this item")).to_be_visible()
    expect(page.get_by_label("Username")).to_be_visible()
    assert drafts() == 0


def test_a_selection_survives_pushes_and_never_grows(visit, hold):
    hold("PICK-1"), hold("PICK-2")
    page = visit("first")
    search(page, "pick-", rows=2)
    page.keyboard.press("X")
    hold("PICK-3")
    expect(page.get_by_label("Select Order PICK-3")).not_to_be_checked()
    expect(page.get_by_text("2 selected")).to_be_visible()
    button(page, "Approve selected").click()
    expect(page.locator(".totals")).to_contain_text("100,000.00")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("leaver", "DELETE FROM auth_user_groups WHERE user_id IN (SELECT id FROM auth_user {})"),
        ("retired", "UPDATE auth_user SET is_active = false {}"),
    ],
    ids=["out of its group", "deactivated"],
)
def test_an_open_item_goes_away_with_its_readers_access(site, visit, hold, approve, name, change):
    item = hold("GONE-1")
    page = visit(name, f"/inbox/{item}")
    url, file = site.env.get("HITL_DATABASE_URL"), site.data_dir / "hitl.sqlite3"
    with contextlib.closing(psycopg.connect(url) if url else sqlite3.connect(file, 60)) as database:
        database.execute(change.format(f"WHERE username = '{name}'"))
        database.commit()
    # The server was not told, so the page finds out with the item's next change.
    approve(item)
    expect(page.get_by_text("You can no longer see this item")).to_be_visible()
    expect(page.locator(".row")).to_have_count(0)
    assert "GONE-1" not in page.content()


@pytest.mark.usefixtures("large_needs_two")
def test_an_edit_is_sent_by_keyboard_and_its_amount_leads(site, visit, start):
    item = start("ask", title="Raise it?", details={"amount": 100}, editable=["amount"])
    page = visit("first")
    open_item(page, "Raise it?")
    press_when_ready(page, "Raise it?", "e")
    amount = page.locator(".choice[open]").get_by_label("Amount")
    expect(amount).to_be_focused()
    amount.fill("90000")
    page.keyboard.press("Control+Enter")
    expect(row(page, "Raise it?")).to_contain_text("90,000.00")
    expect_idle(page)
    page.goto(f"{site.url}/inbox/{item}")
    expect(page.locator(".new-amount")).to_have_text("90,000.00")


def test_a_deadline_less_than_a_minute_away_is_not_called_past(site, visit, hold):
    api = site.api("admin")
    api.put("/policies/soon", json={"workflow": "order_risk", "due_in": 3600}).raise_for_status()
    item = hold("SOON-1")
    api.delete("/policies/soon").raise_for_status()
    page = visit("first", fresh=True)
    due = datetime.fromisoformat(api.get(f"/approvals/{item}").json()["due_at"])
    page.clock.set_fixed_time(due - timedelta(seconds=30))
    page.reload()
    expect(row(page, "SOON-1")).to_contain_text("Due within a minute")


def test_an_item_opens_though_its_row_has_gone_by_the_time_that_it_comes(visit, hold):
    hold("ORD-001")
    item, page, asked = hold("ORD-002"), visit("first"), []
    page.route(f"**/inbox/{item}*", lambda route: asked.append(route))
    row(page, "ORD-002").click()
    page.mouse.move(900, 5)
    page.locator("[name=q]").fill("ORD-001")
    expect(row(page, "ORD-002")).to_have_count(0)
    asked[0].continue_()
    expect(page.locator("#item-title")).to_contain_text("ORD-002")
