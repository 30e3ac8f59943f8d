"""Every page, for people on a phone, in the dark, or with a screen reader."""

import re

import pytest
from django.template.loader import render_to_string
from playwright.sync_api import expect

from tests.browser import inspection
from tests.browser.steps import button, decide, follow, unfold
from tests.kinds import PAYLOADS

pytestmark = pytest.mark.usefixtures("on_one_database")


@pytest.fixture
def inspect(site):
    """Collects the faults of several pages, so that one run reports them all."""
    faults = []

    def inspect(page, name):
        if name.startswith("/"):
            assert page.goto(site.url + name).ok
        faults.extend(inspection.faults_in(page, name))

    yield inspect
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_planted_faults_are_reported(site, new_page):
    page = new_page()
    page.goto(f"{site.url}/login")
    page.evaluate(
        """() => {
            document.querySelector("label").remove();
            document.querySelector("h1").style.cssText = "width: 30rem; color: #1b1c22";
        }"""
    )
    found = {tuple(fault.split(": ")[:2]) for fault in inspection.faults_in(page, "login")}
    assert found == {
        ("login, 1440 px, light", "label"),
        ("login, 375 px, dark", "label"),
        ("login, 375 px, dark", "color-contrast"),
        ("login, 375 px, dark", "sideways"),
    }


def test_the_pages_outside_the_desk(site, new_page, inspect):
    page = new_page(expected_errors="404")
    inspect(page, "/login")
    assert page.goto(f"{site.url}/nowhere").status == 404
    inspect(page, "404")
    for template in ("403.html", "500.html"):
        page.set_content(render_to_string(template))
        inspect(page, template)
    context = {"status": 401, "message": "Nothing was sent.", "typed": ["Worth keeping"]}
    page.set_content(render_to_string("hitl/refused.html", context))
    inspect(page, "signed out")


@pytest.mark.usefixtures("large_needs_two")
def test_the_inbox(visit, start, hold, inspect):
    page = visit("admin")
    start("order_risk", order_id="AXE-1", amount="90000", note="分两批送货")
    hold("AXE-2")
    expect(page.locator(".row")).to_have_count(2)
    page.keyboard.press("X")
    page.keyboard.press("f")
    inspect(page, "inbox")
    button(page, "Keyboard shortcuts").click()
    inspect(page, "keys")
    page.keyboard.press("Escape")
    button(page, "Reject selected").click()
    expect(page.locator(".actions")).to_have_css("pointer-events", "auto")
    inspect(page, "bulk")
    page.locator(".row", has_text="AXE-1").click()
    unfold(page, "Reject")
    inspect(page, "order")


def test_the_kinds_of_question(site, visit, start, inspect):
    page = visit("first")
    for kind, action in [("review", "Edit"), ("tool_batch", "Decide each"), ("choice", None)]:
        page.goto(f"{site.url}/inbox/{start('asks', payload=PAYLOADS[kind])}")
        if action:
            unfold(page, action)
        inspect(page, kind)
    page.goto(f"{site.url}/inbox/{start('typed_form')}")
    decide(page, "Submit")
    expect(page.get_by_label("Ship on")).to_have_accessible_description("This field is required.")
    inspect(page, "form with faults")
    chat = [{"role": "user", "content": "Weather in London?"}]
    inspect(page, f"/inbox/{start('weather', messages=chat)}")
    follow(page.get_by_role("link", name="View run"))
    inspect(page, "run")


def test_the_lists_and_reports(site, visit, hold, approve, inspect):
    approve(hold("AXE-3"))
    page = visit("admin", "/start")
    inspect(page, "start")
    for path in ["/start/order_risk", "/overview", "/account", "/decided", "/runs", "/audit"]:
        inspect(page, path)
    follow(page.locator(".row-link").first)
    inspect(page, "audit entry")
    inspect(page, "/audit/verify?head=")
    inspect(page, "/imports")
    page.get_by_label("Workflow").select_option("order_risk")
    file = {"name": "orders.csv", "mimeType": "text/csv", "buffer": b"order_id,amount\nAXE-4,5\n"}
    page.get_by_label("File").set_input_files(file)
    follow(button(page, "Check the file"))
    inspect(page, "import")


def test_the_schedules(visit, inspect):
    page = visit("shop", "/schedules")
    follow(button(page, "New schedule"))
    page.get_by_label("Starts at").fill("often")
    page.get_by_label("Order ID").fill("AXE-6")
    page.get_by_label("Amount").fill("5")
    button(page, "Save").click()
    expect(page.get_by_label("Starts at")).to_have_accessible_description(re.compile("five fields"))
    inspect(page, "new schedule")
    page.get_by_label("Starts at").fill("0 9 29 2 *")
    follow(button(page, "Save"))
    inspect(page, "schedule")
    inspect(page, "/schedules")


def test_the_history_and_the_admin(site, visit, hold, approve, inspect):
    item, api = hold("AXE-5"), site.api("admin")
    approve(item)
    run = api.get("/runs").json()["items"][0]["id"]
    assert api.get(f"/runs/{run}?wait=60").json()["status"] == "done"
    page = visit("admin", f"/admin/workflows/run/{run}/history/")
    inspect(page, "history")
    follow(page.get_by_role("link", name="Fork").nth(1))
    follow(button(page, "Review the fork"))
    inspect(page, "fork")
    for path in [
        f"workflows/run/?q={run}",
        f"workflows/run/{run}/change/",
    ]:
        inspect(page, f"/admin/{path}")


def test_people_chat_and_erasure(visit, hold, inspect):
    hold("AXE-7")
    page = visit("admin", "/erase")
    page.get_by_label("Field").fill("order_id")
    page.get_by_label("Value").fill("AXE-7")
    follow(button(page, "Show what would be erased"))
    inspect(page, "erasure")
    for path in [
        "/password",
        "/audit/members",
        "/admin/auth/group/1/change/",
        "/admin/delivery/channel/add/",
    ]:
        inspect(page, path)
