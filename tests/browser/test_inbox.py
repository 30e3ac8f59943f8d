"""Reviewers at work in Chromium, against one real server."""

import pytest
from playwright.sync_api import expect

from tests.support import PASSWORD

GRAPHS = """
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

class State(TypedDict, total=False):
    question: str
    result: object

def ask(state):
    return {"result": interrupt(state["question"])}

graph = StateGraph(State).add_node(ask).add_edge(START, "ask").compile()
"""
NETWORK = "ERR_INTERNET_DISCONNECTED"


@pytest.fixture(scope="module")
def site(module_desk):
    (module_desk.directory / "question.py").write_text(GRAPHS)
    module_desk.config(
        {"order_risk": "hitl_site.examples.order_risk:graph", "question": "./question.py:graph"}
    )
    module_desk.add_users({"first": "Reviewers", "second": "Reviewers", "shop": "Requesters"})
    module_desk.serve()
    return module_desk


@pytest.fixture
def sign_in(site, new_page):
    def sign_in(name, page=None, **options):
        page = page or new_page(**options)
        page.goto(f"{site.url}/login")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        button(page, "Sign in").click()
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
        page.evaluate("window.neverReloaded = true")
        return page

    return sign_in


@pytest.fixture
def start(site):
    def start(workflow, **input):
        api = site.api("shop")
        run = api.post("/runs", json={"workflow": workflow, "input": input}).json()
        assert api.get(f"/runs/{run['id']}?wait=60").json()["status"] == "waiting"
        return api.get("/approvals", params={"run": run["id"]}).json()["items"][0]["id"]

    return start


@pytest.fixture
def hold(start):
    return lambda order_id: start("order_risk", order_id=order_id, amount="50000")


@pytest.fixture
def approve(site):
    def approve(item):
        url = f"/approvals/{item}/decisions"
        site.api("second").post(url, json={"action": "approve"}).raise_for_status()

    return approve


def row(page, text):
    return page.locator(".queue").get_by_role("link", name=text)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_item(page, text):
    row(page, text).click()
    expect(page.locator("#item-title")).to_contain_text(text)


def begin_rejecting(page, order_id, reason):
    open_item(page, order_id)
    page.get_by_text("Reject…").click()
    page.get_by_label("Reason").fill(reason)


def test_two_reviewers_share_one_inbox_without_reloading(sign_in, hold):
    first, second = sign_in("first"), sign_in("second")
    item = hold("ORD-001")
    hold("ORD-002")
    expect(row(second, "ORD-001")).to_contain_text("50,000.00")

    open_item(first, "ORD-001")
    assert first.url.endswith(f"/inbox/{item}")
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


def test_a_half_filled_form_outlives_pushes_and_anothers_decision(sign_in, hold, approve):
    item, page = hold("ORD-010"), sign_in("first")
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


def test_rows_stay_put_under_the_pointer(sign_in, hold, approve):
    item, _, page = hold("ORD-020"), hold("ORD-021"), sign_in("first")
    row(page, "ORD-021").hover()
    place = row(page, "ORD-021").bounding_box()
    approve(item)
    expect(row(page, "ORD-020")).to_have_count(0)
    assert row(page, "ORD-021").bounding_box() == place
    page.locator("#pane").hover()
    expect(page.get_by_text("No longer waiting")).to_have_count(0)


def test_a_page_catches_up_after_a_lost_connection(sign_in, hold, approve):
    gone, _ = hold("ORD-030"), hold("ORD-031")
    page = sign_in("first", expected_errors=[NETWORK, "htmx:(afterRequest|sendError)"])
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


def test_a_page_polls_when_it_cannot_have_a_socket(sign_in, hold):
    page = sign_in("first")
    page.route_web_socket("**/live", lambda socket: None)
    page.reload()
    expect(page.get_by_text("checks for changes every few seconds")).to_be_visible()
    hold("ORD-040")
    expect(row(page, "ORD-040")).to_be_visible()


def test_a_session_that_ends_in_the_middle_of_a_form_loses_no_text(sign_in, hold):
    hold("ORD-050")
    page = sign_in("first", expected_errors="401")
    begin_rejecting(page, "ORD-050", "Worth keeping")
    page.context.clear_cookies(name="hitl_session")
    button(page, "Reject").click()
    expect(page.get_by_text("so nothing was sent")).to_be_visible()
    sign_in("first", page.context.new_page()).close()
    button(page, "Reject").click()
    expect(page.get_by_text("was rejected: Worth keeping")).to_be_visible()


def test_typed_text_is_previewed_and_a_refusal_needs_confirming(sign_in, start):
    start("question", question="Ship it?")
    page = sign_in("first")
    open_item(page, "Ship it?")
    page.get_by_text("Reply…").click()
    page.get_by_label("Your reply").fill("拒绝")
    expect(page.locator(".preview code")).to_have_text('"拒绝"')
    button(page, "Reply").click()
    expect(page.get_by_text("Not sent yet")).to_be_visible()
    page.get_by_label("Send this text anyway").check()
    button(page, "Reply").click()
    expect(page.locator(".result")).to_contain_text("拒绝")


def test_a_requester_starts_a_run_follows_it_and_cancels_it(sign_in):
    page = sign_in("shop")
    page.get_by_label("Main").get_by_text("Start a run").click()
    page.get_by_role("link", name="Order risk").click()
    page.get_by_label("Order ID").fill("ORD-060")
    page.get_by_label("Amount").fill("-5")
    button(page, "Start run").click()
    expect(page.get_by_label("Amount")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Amount").fill("20000")
    button(page, "Start run").click()
    expect(page.get_by_role("link", name="Order ORD-060")).to_be_visible()
    page.get_by_text("Cancel run…").click()
    page.get_by_label("Reason for cancelling").fill("Ordered twice")
    button(page, "Cancel run").click()
    expect(page.locator(".result")).to_contain_text("Ordered twice")
