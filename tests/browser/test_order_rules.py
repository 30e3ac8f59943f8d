"""Order rules are written, rehearsed and saved, and then hold and block real orders."""

import pytest
from playwright.sync_api import expect

from tests.browser.inspection import faults_in
from tests.browser.steps import button, decide, expect_idle, expect_ready, follow, row, unfold

pytestmark = pytest.mark.usefixtures("on_one_database")


@pytest.fixture
def send(site):
    def send(order_id, amount):
        order = {"order_id": order_id, "amount": amount, "currency": "GBP", "customer": "Splitter"}
        run = (api := site.api("shop")).post(
            "/runs", json={"workflow": "order_risk", "input": order}
        )
        return api.get(f"/runs/{run.json()['id']}?wait=60").json()

    yield send
    site.api("admin").put("/order-rules", json={}).raise_for_status()


def test_a_rule_is_rehearsed_holds_an_order_and_its_customer_is_blocked(visit, send):
    send("HALF-1", "6000")
    page = visit("admin", "/order-rules/edit")
    button(page, "Add a rule").click()
    page.get_by_label("Name", exact=True).fill("Split order")
    page.get_by_label("Field", exact=True).fill("history.total_24h")
    page.get_by_label("Value", exact=True).fill("10,000.00")
    page.get_by_label("Currency", exact=True).fill("GBP")
    page.get_by_label("Rates").fill("CNY 0.11")
    button(page, "Rehearse").click()
    expect(page.locator(".rehearsal")).to_contain_text("Reviews at other limits")
    assert faults_in(page, "a rehearsal of order rules") == []
    follow(page.get_by_role("button", name="Save"))
    expect(page.get_by_text("history.total_24h is above 10,000")).to_be_visible()
    assert faults_in(page, "order rules") == []

    assert send("HALF-2", "6000")["status"] == "waiting"
    page = visit("admin")
    expect(row(page, "HALF-2")).to_contain_text(
        "Splitter · Split order: £12,000.00 within 24 hours"
    )
    row(page, "HALF-2").click()
    expect_ready(page, "HALF-2")
    expect(page.locator(".order-related")).to_contain_text("Same amount")
    assert faults_in(page, "an order with a history") == []
    unfold(page, "Reject")
    page.get_by_label("Reason", exact=True).fill("Split to stay under the limit")
    decide(page, "Reject and block this customer")
    assert send("HALF-3", "1")["state"]["risk_level"] == "blocked"
    expect_idle(page)


def test_save_pressed_before_the_rehearsal_is_back_is_not_lost(site, visit, hold_replies, send):
    page = visit("admin", "/order-rules/edit", fresh=True)
    page.get_by_label("Review limit").fill("777")
    let_go = hold_replies(page, "**/order-rules/edit")
    button(page, "Rehearse").click()
    button(page, "Save").click()
    with page.expect_request(lambda each: "save=yes" in (each.post_data or "")) as saving:
        let_go()
    assert "limit=777" in saving.value.post_data
    saving.value.response()
    expect_idle(page)
