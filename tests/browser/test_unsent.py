"""What is on screen is what is sent: edits that another button would drop, and selections."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    REPLACED,
    actions_on,
    button,
    decide,
    expect_ready,
    follow,
    open_item,
    row,
    unfold,
)
from tests.kinds import PAYLOADS

pytestmark = pytest.mark.usefixtures("on_one_database")


@pytest.fixture
def refund(start):
    return start("ask", title="Refund it?", details={"amount": 4680}, editable=["amount"])


def edit_amount(page, amount):
    unfold(page, "Edit")
    page.locator(".choice[open]").get_by_label("Amount").fill(amount)


def keep_editing(page, pressed, form):
    button(page, pressed).click()
    expect(page.get_by_role("dialog")).to_contain_text(f"“{pressed}” does not send")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text([form])
    expect(button(page, "Keep editing")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_approve_asks_before_it_drops_an_edited_amount(site, visit_slowly, refund):
    page = visit_slowly("first", f"/inbox/{refund}")
    edit_amount(page, "100")
    keep_editing(page, "Approve", "Edit")
    expect(page.locator(".choice[open]").get_by_label("Amount")).to_be_focused()
    decide(page, "Edit and approve")
    assert actions_on(site, refund) == [("first", "edit", {"amount": 100})]


def test_approve_all_asks_before_it_drops_a_rejected_call(site, visit_slowly, start):
    review = [{"action_name": "pay", "allowed_decisions": ["approve", "reject"]}]
    item = start("asks", payload=PAYLOADS["tool_batch"] | {"review_configs": review})
    page = visit_slowly("first", f"/inbox/{item}")
    unfold(page, "Decide each call")
    page.locator("#call-1").get_by_label("Reject", exact=True).check()
    # The form is drawn again with its fault, and still holds the rejection.
    decide(page, "Send these decisions")
    keep_editing(page, "Approve all", "Decide each call")
    page.locator("#call-0").get_by_label("Approve", exact=True).check()
    decide(page, "Send these decisions")
    [(_by, _action, value)] = actions_on(site, item)
    assert [each["type"] for each in value] == ["approve", "reject"]


def test_pass_it_on_asks_before_it_drops_a_redaction(site, visit_slowly, start):
    item = start("asks", payload=PAYLOADS["tool_result"])
    page = visit_slowly("first", f"/inbox/{item}")
    expect_ready(page, "")
    page.locator(".choice.roomy > summary").click()
    page.locator(".choice[open] .sf textarea").fill("[redacted]")
    keep_editing(page, "Pass it on", "")
    with page.expect_response("**/decide"):
        page.keyboard.press("Control+Enter")
    assert actions_on(site, item) == [("first", "edit", "[redacted]")]


def test_a_folded_or_restored_edit_counts_and_one_changed_back_does_not(site, visit, refund):
    page = visit("first", f"/inbox/{refund}", fresh=True)
    edit_amount(page, "100")
    page.set_viewport_size({"width": 1280, "height": 420})
    page.reload()
    expect(page.locator(".choice[open]").get_by_label("Amount")).to_be_in_viewport()
    expect_ready(page, "Refund it?")
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    button(page, "Keep editing").click()
    page.locator(".choice[open]").get_by_label("Amount").fill("4680")
    decide(page, "Approve")
    assert actions_on(site, refund) == [("first", "approve", None)]


def test_an_unposted_remark_is_discarded_only_on_purpose(site, visit, hold):
    item = hold("REMARK-1")
    page = visit("first", f"/inbox/{item}")
    page.get_by_label("Write to the team").fill("Checked by phone")
    keep_editing(page, "Approve", "Discussion")
    assert actions_on(site, item) == []
    button(page, "Approve").click()
    decide(page, "Discard and go on")
    assert actions_on(site, item) == [("first", "approve", None)]


def test_a_selection_asks_before_it_drops_an_items_edit(site, visit, refund):
    page = visit("first", f"/inbox/{refund}")
    edit_amount(page, "100")
    page.get_by_label("Select Refund it?").check()
    button(page, "Approve selected").click()
    keep_editing(page, "Approve 1 item", "Refund it?")
    open_item(page, "Refund it?")
    expect(page.locator(".choice[open]").get_by_label("Amount")).to_have_value("100")
    assert actions_on(site, refund) == []


@pytest.mark.parametrize("waits", [True, False], ids=["when it is open", "before it arrives"])
def test_an_order_unticked_beside_the_confirmation_is_left_alone(site, visit_slowly, hold, waits):
    items = [hold(f"TICK-{number}") for number in range(3)]
    page = visit_slowly("first", expected_errors=REPLACED)
    page.keyboard.press("X")
    button(page, "Approve selected").click()
    if waits:
        expect_ready(page, "Approve 3 items?")
        page.get_by_label("Comment").fill("Known buyers")
    page.get_by_label("Select Order TICK-1").uncheck()
    page.locator("#bulk-confirm [type=submit]").click()
    expect(page.get_by_text("You approved 2 items")).to_be_visible()
    assert [len(actions_on(site, item)) for item in items] == [1, 0, 1]
    [decision] = site.api("admin").get(f"/approvals/{items[0]}").json()["decisions"]
    assert decision["comment"] == ("Known buyers" if waits else "")


def test_a_selection_outlives_going_back_a_search_and_another_page(site, visit_slowly, hold):
    items = [hold(name) for name in ("KEEP-1", "KEEP-2", "OTHER-3")]
    page = visit_slowly("first")
    page.get_by_label("Select Order KEEP-1").check()
    button(page, "Reject selected").click()
    page.get_by_label("Reason").fill("Unknown")
    follow(page.get_by_role("link", name="Go back"))
    expect(page.get_by_label("Select Order KEEP-1")).to_be_checked()

    page.get_by_role("searchbox").fill("other")
    expect(row(page, "KEEP-1")).to_have_count(0)
    page.get_by_label("Select Order OTHER-3").check()
    expect(page.get_by_text("2 selected, 1 not shown")).to_be_visible()
    page.goto(f"{site.url}/inbox?page=2")
    expect(page.get_by_text("2 selected, 2 not shown")).to_be_visible()
    button(page, "Reject selected").click()
    expect(page.locator(".bulk-items li")).to_contain_text(["KEEP-1", "OTHER-3"])
    button(page, "Reject 2 items").click()
    expect(page.get_by_text("You rejected 2 items")).to_be_visible()
    rejected = [("first", "reject", "Unknown")]
    assert [actions_on(site, item) for item in items] == [rejected, [], rejected]
    expect(button(page, "Reject selected")).to_be_hidden()


def test_the_language_switch_asks_only_when_it_would_lose_text(visit):
    page, asked = visit("shop", "/start/order_risk", fresh=True), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.get_by_label("Order ID").fill("ORD-7")
    button(page, "简体中文").click()
    expect(page.get_by_label("Order ID")).to_have_value("ORD-7")
    page.get_by_label("Order ID").clear()
    follow(button(page, "简体中文"))
    assert ["will be lost" in message for message in asked] == [True]
