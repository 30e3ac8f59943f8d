"""Typed text never acts as keys, however soon it comes and however slow the line."""

import random

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    REPLACED,
    actions_on,
    button,
    expect_idle,
    expect_live,
    expect_ready,
    let_keys_settle,
    press_when_ready,
    row,
    unfold,
)
from tests.kinds import PAYLOADS

pytestmark = pytest.mark.usefixtures("on_one_database")


@pytest.fixture
def orders(hold):
    return [hold(f"TYPE-{number}") for number in range(3)]


def test_a_reason_typed_straight_after_r_for_a_selection_reaches_its_field(
    site, visit_slowly, orders
):
    page = visit_slowly("first", f"/inbox/{orders[0]}", expected_errors=REPLACED)
    page.keyboard.type("xjxRnot paid", delay=30)
    expect(page.get_by_label("Reason")).to_have_value("not paid")
    expect(page.get_by_label("Reason")).to_be_focused()
    press_when_ready(page, "Reject 2 items?", "Control+Enter")
    expect(page.get_by_text("You rejected 2 items")).to_be_visible()
    rejected = [("first", "reject", "not paid")]
    assert [actions_on(site, item) for item in orders] == [rejected, rejected, []]


@pytest.mark.parametrize("first_key", ["j", "a"])
def test_a_reason_typed_before_the_next_order_arrives_is_whole_or_nowhere(
    site, visit_slowly, orders, first_key
):
    page = visit_slowly("first", f"/inbox/{orders[0]}")
    expect_ready(page, "TYPE-0")
    with page.expect_request("**/inbox/**"):
        page.keyboard.press(first_key)
    page.keyboard.type("rduplicate", delay=120)
    let_keys_settle(page)
    expect(page.locator("#item-title")).to_contain_text("TYPE-1")
    assert page.get_by_label("Reason", exact=True).input_value() in ("", "duplicate")
    approved = [("first", "approve", None)] if first_key == "a" else []
    assert [actions_on(site, item) for item in orders] == [approved, [], []]
    assert not site.api("admin").get(f"/approvals/{orders[2]}").json()["claimed_by"]


def test_text_that_starts_with_a_key_does_nothing_and_says_so(site, visit, orders, start):
    gate = start("asks", payload=PAYLOADS["gate"])
    page = visit("first", f"/inbox/{orders[0]}")
    # "d" puts the focus on Approve, where Space or a later Enter would press it.
    for text in ["already paid", "not ours", "check it", "2 alike", "duplicate order"]:
        expect_ready(page, "TYPE-0")
        page.keyboard.type(text)
        expect(page.get_by_text("looked like typing")).to_be_visible()
        let_keys_settle(page)
    page.keyboard.press("Enter")
    row(page, "Deploy?").click()
    expect_ready(page, "Deploy?")
    page.keyboard.type("risky")
    let_keys_settle(page)
    shown = [site.api("admin").get(f"/approvals/{item}").json() for item in [*orders, gate]]
    assert [(each["decisions"], each["claimed_by"]) for each in shown] == [([], None)] * 4
    assert page.evaluate("window.neverReloaded")


def test_text_that_starts_with_e_or_a_capital_a_opens_nothing_that_approves(site, visit, start):
    item = start("ask", title="Pay it?", details={"to": "A"}, editable=["to"])
    page = visit("first", f"/inbox/{item}")
    page.get_by_label("Select Pay it?").check()
    for text in ["expired card", "Already paid"]:
        expect_ready(page, "Pay it?")
        page.keyboard.type(text)
        page.keyboard.press("Control+Enter")
        let_keys_settle(page)
    expect(page.locator(".choice[open], #bulk-confirm")).to_have_count(0)
    assert actions_on(site, item) == []


def test_a_pause_in_mid_sentence_does_not_turn_a_word_into_a_key(site, visit, orders):
    page = visit("first", f"/inbox/{orders[0]}")
    expect_ready(page, "TYPE-0")
    for text in ["this is ", "a"]:
        page.keyboard.type(text)
        let_keys_settle(page)
    assert actions_on(site, orders[0]) == []
    page.keyboard.type("bad buyer ")
    let_keys_settle(page)
    page.keyboard.press("r")
    expect(page.get_by_label("Reason", exact=True)).to_be_focused()


def test_no_single_key_acts_under_a_confirmation(site, visit, orders):
    page = visit("first")
    page.keyboard.press("X")
    button(page, "Approve selected").click()
    for key in "nj":
        press_when_ready(page, "Approve 3 items?", key)
        let_keys_settle(page)
    expect(page.locator("#item-title")).to_have_text("Approve 3 items?")
    assert not site.api("admin").get(f"/approvals/{orders[0]}").json()["claimed_by"]


@pytest.mark.parametrize("way", ["address", "row", "j", "n", "other tab"])
def test_an_item_takes_no_answer_until_it_has_been_seen(site, visit, orders, way):
    page = visit("first", f"/inbox/{orders[0]}" if way == "other tab" else "/inbox", fresh=True)
    if way == "other tab":
        expect_ready(page, "TYPE-0")
    # Time on screen stands still, however slow the machine.
    animations = page.context.new_cdp_session(page)
    animations.send("Animation.enable")
    animations.send("Animation.setPlaybackRate", {"playbackRate": 0})
    if way == "address":
        page.goto(f"{site.url}/inbox/{orders[0]}")
    elif way == "row":
        row(page, "TYPE-0").click()
    elif way == "other tab":
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    else:
        page.keyboard.press(way)
    expect(page.locator("#item-title")).to_contain_text("TYPE-0")
    unfold(page, "Reject")
    expect(page.get_by_label("Reason", exact=True)).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    expect(page.get_by_text("before the page was ready")).to_be_visible()
    let_keys_settle(page)
    button(page, "Approve").press("Enter")
    expect_idle(page)
    assert actions_on(site, orders[0]) == []

    animations.send("Animation.setPlaybackRate", {"playbackRate": 1})
    press_when_ready(page, "TYPE-0", "a")
    expect(page.locator(".last")).to_contain_text("TYPE-0 was executed")


def test_an_item_takes_no_answer_while_another_page_is_on_its_way(site, visit, orders):
    page = visit("first", f"/inbox/{orders[0]}", fresh=True)
    # With this answer the browser stays, as it does for as long as a slow page takes.
    page.route("**/inbox?view=mine", lambda route: route.fulfill(status=204))
    expect_ready(page, "TYPE-0")
    with page.expect_response("**/inbox?view=mine"):
        page.keyboard.press("2")
    page.keyboard.press("a")
    expect(page.get_by_text("before the page was ready")).to_be_visible()
    assert actions_on(site, orders[0]) == []


def test_what_is_typed_while_a_form_is_posted_stays(visit, hold, hold_replies):
    page = visit("first", f"/inbox/{hold('AHEAD-1')}", fresh=True)
    let_go, box = hold_replies(page, "**/comment"), page.get_by_label("Write to the team")
    box.fill("First.")
    page.keyboard.press("Control+Enter")
    page.keyboard.type("Second")
    let_go()
    expect(box).to_have_value("Second")
    page.keyboard.type(" thought")
    page.reload()
    expect(box).to_have_value("Second thought")
    expect(page.locator("[id^=said-] .text")).to_have_text(["First."])

    box.clear()
    expect_ready(page, "AHEAD-1")
    unfold(page, "Reject")
    let_go = hold_replies(page, "**/decide")
    page.get_by_label("Reason").fill("approve")
    page.keyboard.press("Control+Enter")
    page.keyboard.type(" never")
    let_go()
    expect(page.get_by_text("as another action")).to_be_visible()
    expect(page.get_by_label("Reason")).to_have_value("approve never")


def test_a_row_clicked_while_an_approval_is_on_its_way_opens_after_it(visit, orders, hold_replies):
    page = visit("first", f"/inbox/{orders[0]}", fresh=True)
    let_go = hold_replies(page, "**/decide")
    button(page, "Approve").click()
    row(page, "TYPE-2").click()
    let_go()
    expect(page.locator("#item-title")).to_contain_text("TYPE-2")
    expect(page.locator(".last")).to_contain_text("TYPE-0 was executed")
    assert orders[2] in page.url


REASONS = ["not paid", "duplicate", "a bad card", "Already sent", "and again", "ask Ana", "jack a"]
RECORD_KEYS = """addEventListener("keydown", ({ key, timeStamp }) => {
    const item = document.querySelector("[data-open-item]")?.dataset.openItem;
    const heard = JSON.parse(localStorage.keys ?? "[]");
    localStorage.keys = JSON.stringify([...heard, [key, performance.timeOrigin + timeStamp, item]]);
}, true)"""


def asked_for_by_a_lone_key(page):
    """By the page's own record, as a busy machine can pull a word's letters apart."""
    keys = page.evaluate("JSON.parse(localStorage.keys)")
    times = [-1e18, *(at for _key, at, _item in keys), 1e18]
    return {
        item
        for before, (key, at, item), after in zip(times, keys, times[2:], strict=False)
        if key == "a" and min(at - before, after - at) > 350
    }


def test_reasons_typed_at_random_moments_approve_nothing(site, visit_slowly, hold, request):
    chance = random.Random(request.node.callspec.id)
    items = [hold(f"SEED-{number}") for number in range(8)]
    page = visit_slowly("first", fresh=True, expected_errors=REPLACED)
    page.add_init_script(RECORD_KEYS)
    for key in chance.sample("jarAR" * 2, 10):
        waiting = [item for item in items if not actions_on(site, item)]
        page.evaluate("sessionStorage.clear()")
        page.goto(f"{site.url}/inbox/{waiting[0]}")
        expect_live(page)
        press_when_ready(page, "SEED-", *(["x"] if key in "AR" else []), key)
        page.wait_for_timeout(chance.choice([0, 50, 450, 700, 1200]) * chance.uniform(0.8, 1.2))
        typed = chance.choice(["", "r"]) + chance.choice(REASONS)
        page.keyboard.type(typed, delay=chance.choice([0, 40, 110]))
        page.wait_for_timeout(450)
        expect_idle(page)

    page.goto(f"{site.url}/inbox/{hold('SEED-last')}")
    press_when_ready(page, "SEED-last", "a")
    expect(page.locator(".last")).to_contain_text("SEED-last was executed")
    decided = {item for item in items if actions_on(site, item)}
    assert decided <= asked_for_by_a_lone_key(page)
