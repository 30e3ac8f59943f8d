"""Filters that only a browser shows at work."""

import json

from playwright.sync_api import expect

from tests.browser.steps import button


def test_decided_items_are_filtered_as_one_types(site, hold, approve, visit):
    approve(hold("find-yes"))
    reason = {"action": "reject", "value": "Stolen card"}
    site.api("first").post(f"/approvals/{hold('find-no')}/decisions", json=reason)
    page = visit("first", "/decided?q=find-")
    rows = page.locator("tbody .row-link")
    expect(rows).to_have_count(2)
    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("Decided by").fill("second")
    expect(rows).to_have_text(["Order find-yes"])
    page.get_by_label("Decided by").fill("")
    page.get_by_label("Outcome").select_option("Rejected")
    expect(rows).to_have_text(["Order find-no"])
    page.get_by_role("searchbox").fill("find- stolen")
    page.get_by_role("searchbox").press("Enter")
    expect(page.get_by_role("searchbox")).not_to_be_focused()
    expect(page).to_have_url(f"{site.url}/decided?q=find-+stolen&outcome=rejected")


def test_the_audit_export_follows_filters_that_are_only_typed(hold, visit):
    hold("export-this")
    hold("export-not")
    page = visit("auditor", "/audit")
    page.get_by_label("Run", exact=True).fill("export-this")
    with page.expect_download() as download:
        button(page, "JSON Lines").click()
    entries = [json.loads(line) for line in download.value.path().read_text().splitlines()]
    assert [each["event"] for each in entries] == ["run.started", "approval.created"]
    assert entries[0]["data"]["input"]["order_id"] == "export-this"

    page.get_by_label("Run", exact=True).press("Enter")
    expect(page.locator("tbody tr")).to_have_count(2)
