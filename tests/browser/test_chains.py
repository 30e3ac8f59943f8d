"""A chain of authority is built, rehearsed and walked through."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser.inspection import faults_in
from tests.browser.steps import (
    button,
    decide,
    expect_idle,
    expect_ready,
    follow,
    open_item,
    row,
    unfold,
)

pytestmark = pytest.mark.usefixtures("on_one_database")


@pytest.fixture(autouse=True)
def tidy(site):
    yield
    api = site.api("admin")
    api.delete("/policies/Large")
    api.put("/reasons/order_risk", json={"reasons": []})
    for each in api.get("/delegations").json()["items"]:
        api.delete(f"/delegations/{each['id']}")


def build_the_chain(page):
    page.get_by_label("Workflow").select_option("order_risk")
    expect(page.get_by_text("Items have these fields")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("Large")
    page.get_by_label("Field", exact=True).fill("amount")
    page.get_by_label("Value", exact=True).fill("52,000.00")
    for number, group in [(2, "finance"), (3, "cfo")]:
        button(page, "Add a stage").click()
        page.get_by_role("group", name=f"Stage {number}").get_by_label(group).first.check()
    button(page, "Rehearse").click()
    expect(page.locator(".rehearsal")).to_contain_text("Reviewers → finance → cfo")
    assert faults_in(page, "a rehearsal") == []
    follow(button(page, "Save"))
    expect(
        page.get_by_text("from Reviewers, then 1 person from finance, then 1 person from cfo")
    ).to_be_visible()
    assert faults_in(page, "policies") == []


def test_an_order_goes_through_three_stages_with_a_deputy_and_a_question(
    site, visit, start, tmp_path
):
    start("order_risk", order_id="CHAIN-0", amount="60000")
    build_the_chain(visit("lead", "/new-policy"))
    page = visit("treasurer", "/deputies")
    page.get_by_label("Deputy").fill("stand-in")
    page.get_by_label("Last day").fill(str(datetime.now(UTC).date() + timedelta(3)))
    follow(button(page, "Name the deputy"))
    assert faults_in(page, "deputies") == []

    deputy, chief = visit("stand-in"), visit("chief")
    item = start("order_risk", order_id="CHAIN-1", amount="52940")
    first, shop = (visit(name, f"/inbox/{item}") for name in ("first", "shop"))
    first.get_by_label("Write to the team").fill("Is there a contract?")
    button(first, "Ask the requester").click()
    expect(shop.get_by_text("first has a question for you")).to_be_visible()
    (file := tmp_path / "contract.pdf").write_bytes(bytes(3_000_000))
    shop.get_by_label("Write to the reviewers").fill("Yes, here")
    shop.get_by_text("Attach files").click()
    shop.get_by_label("Files, up to").set_input_files(file)
    button(shop, "Post").click()
    expect(first.get_by_role("link", name="contract.pdf")).to_be_visible()
    expect(first.get_by_text("Waiting for the requester")).to_have_count(0)
    expect(row(deputy, "CHAIN-1")).to_have_count(0)
    expect_ready(first, "CHAIN-1")
    assert faults_in(first, "a chain") == []
    decide(first, "Approve")
    expect(row(first, "CHAIN-1")).to_have_count(0)

    for page in (deputy, chief):
        open_item(page, "CHAIN-1")
        expect_ready(page, "CHAIN-1")
        decide(page, "Approve")
    expect(shop.get_by_text("was executed for 52,940")).to_be_visible()
    expect(shop.get_by_text("stand-in as deputy for treasurer")).to_be_visible()
    expect_idle(shop)


def test_a_listed_reason_goes_before_what_was_typed(site, visit, hold):
    site.api("admin").put("/reasons/order_risk", json={"reasons": ["Fraud", "Duplicate"]})
    page = visit("first", f"/inbox/{hold('WHY-1')}")
    expect_ready(page, "WHY-1")
    unfold(page, "Reject")
    page.get_by_label("Reason", exact=True).fill("see WHY-0")
    for reason in ("Fraud", "Duplicate"):
        button(page, reason).click()
    expect(page.get_by_label("Reason", exact=True)).to_have_value("Duplicate: see WHY-0")
