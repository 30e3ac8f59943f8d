"""History and forks in Chromium, against one real server."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, decide, follow, unfold


@pytest.fixture
def order(site):
    api = site.api("admin")
    body = {"workflow": "order_risk", "input": {"order_id": "ORD-1", "amount": "20000"}}
    run = api.post("/runs", json=body).json()["id"]
    assert api.get(f"/runs/{run}?wait=60").json()["status"] == "waiting"
    return run


def approve(site, run):
    api = site.api("first")
    item = api.get("/approvals", params={"run": run}).json()["items"][0]["id"]
    assert api.post(f"/approvals/{item}/decisions", json={"action": "approve"}).status_code == 201
    assert api.get(f"/runs/{run}?wait=60").json()["status"] == "done"


def test_a_fork_with_a_new_amount_is_reviewed_afresh_and_spares_the_original(site, order, visit):
    approve(site, order)
    api = site.api("admin")
    routes = [f"/runs/{order}", f"/runs/{order}/history", f"/approvals?run={order}"]
    original = [api.get(route).json() for route in routes]

    page = visit("admin", f"/admin/workflows/run/{order}/history/")
    assessed = page.locator(".moment", has=page.locator('[data-node="assess_risk"]'))
    follow(assessed.get_by_role("link", name="Fork"))
    page.get_by_label("Amount").fill("900000")
    follow(button(page, "Review the fork"))
    expect(page.locator(".state-changes ins")).to_have_text("900000")
    expect(page.locator(".repeats")).to_contain_text("execute_order")
    page.get_by_role("button", name="Make the fork").dblclick()
    asked = page.locator("#summary").get_by_role("link", name="Start a fork of ORD-1?")

    inbox = visit("first", asked.get_attribute("href"))
    expect(inbox.locator(".state-changes del")).to_have_text("20000")
    decide(inbox, "Approve")
    fresh = page.locator("#summary").get_by_role("link", name="Order ORD-1")
    inbox.goto(site.url + fresh.get_attribute("href"))
    expect(inbox.locator("#item .amount")).to_contain_text("900,000")
    unfold(inbox, "Reject")
    inbox.locator(".choice[open]").get_by_label("Reason").fill("Too much.")
    decide(inbox, "Reject")

    expect(page.locator("#summary")).to_contain_text("Order ORD-1 was rejected: Too much.")
    assert [api.get(route).json() for route in routes] == original
    assert [run["forked_from"] for run in api.get("/runs").json()["items"]].count(order) == 1


def test_an_auditor_follows_a_live_run_with_folds_kept_open_and_exports_it(site, order, visit):
    page = visit("auditor", f"/admin/workflows/run/?q={order}")
    follow(page.get_by_role("link", name="History", exact=True))
    page.get_by_text("What was asked").click()
    approve(site, order)
    expect(page.locator("#timeline")).to_contain_text("The run finished")
    expect(page.locator("#timeline").get_by_text("approval_required")).to_be_visible()

    follow(page.get_by_role("link", name="Compare", exact=True).nth(1))
    follow(page.get_by_role("link", name="Compare with this").last)
    expect(page.locator(".state-changes")).to_contain_text("was executed")
    page.go_back()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export JSON").click()
    assert json.loads(download.value.path().read_text())["decisions"][0]["by"] == "first"


def test_history_gives_exact_times_also_for_what_arrives_later(site, order, visit):
    phone = {"viewport": {"width": 375, "height": 600}, "timezone_id": "Asia/Shanghai"}
    page = visit("auditor", f"/admin/workflows/run/{order}/history/", **phone)
    approve(site, order)
    exact = re.compile(r"\d{4}, \d\d:\d\d:\d\d GMT\+8")
    expect(page.locator("#summary .decision")).to_contain_text(exact)
    expect(page.locator("main time")).to_have_count(0)
    cut = "parts => parts.filter(each => each.scrollWidth > each.clientWidth + 1).length"
    assert page.locator(".run-head .meta span").evaluate_all(cut) == 0


def test_a_long_admin_page_does_not_squeeze_its_header_on_a_phone(order, visit):
    phone = {"width": 375, "height": 600}
    page = visit("auditor", f"/admin/workflows/run/{order}/change/", viewport=phone)
    expect(page.get_by_role("button", name="Sign out")).to_be_in_viewport(ratio=1)
