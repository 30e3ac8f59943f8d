"""A shop's export goes from a file to the reviewer, once."""

import os

import pytest
from playwright.sync_api import expect

from tests.browser.inspection import faults_in
from tests.browser.steps import button, expect_live, follow, open_item
from tests.workflows.imports.exports import EXPORTS

pytestmark = pytest.mark.usefixtures("on_one_database")


def choose(page, file):
    page.get_by_label("Workflow").select_option("order_risk")
    page.get_by_label("File", exact=True).set_input_files(file)


def test_a_line_item_export_is_matched_combined_and_imported_once(site, visit, tmp_path):
    def count():
        return site.api("admin").get("/runs").json()["count"]

    export, before = EXPORTS["shopify"], count()
    (file := tmp_path / "orders.csv").write_bytes(export.text.replace(",Total,", ",Due,").encode())
    page = visit("shop", "/imports")
    choose(page, file)
    follow(button(page, "Check the file"))
    expect(page.get_by_label("Order ID", exact=True).last).to_have_value("Name")
    expect(page.get_by_label("Combine rows with the same key")).to_be_checked()
    page.get_by_role("combobox", name="Amount").select_option("Due")
    assert faults_in(page, "matching columns") == []
    follow(button(page, "Check the file"))
    assert faults_in(page, "a preview") == []
    follow(button(page, "Start 2 runs"))
    expect(page.get_by_text("2 of 2 runs have finished or are waiting")).to_be_visible()
    expect(page.get_by_text("Stop the import…")).to_be_hidden()

    reviewer = visit("first")
    open_item(reviewer, max(export.orders, key=lambda name: float(export.orders[name])))
    expect(reviewer.locator(".lines tbody tr")).to_have_count(2)
    assert faults_in(reviewer, "an order's lines") == []

    page.goto(f"{site.url}/imports")
    expect_live(page)
    choose(page, file.rename(tmp_path / "orders (1).csv"))
    follow(button(page, "Check the file"))
    expect(page.get_by_text("There is nothing new in this file")).to_be_visible()
    expect(page.get_by_role("button", name="Start")).to_have_count(0)
    assert count() == before + 2


def test_a_file_that_was_mended_is_asked_for_again(visit, tmp_path):
    (file := tmp_path / "orders.csv").write_text("order_id,amount\nMENDED,-5\n")
    os.utime(file, (1e9, 1e9))
    page = visit("shop", "/imports")
    choose(page, file)
    button(page, "Check the file").click()
    expect(page.get_by_text("This must be more than 0.")).to_be_visible()
    file.write_text("order_id,amount\nMENDED,5\n")
    button(page, "Check the file").click()
    expect(page.get_by_text("The file has changed since you chose it")).to_be_visible()
    choose(page, file)
    follow(button(page, "Check the file"))
    expect(button(page, "Start 1 run")).to_be_visible()
