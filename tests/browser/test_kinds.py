"""Editors, forms and agents in Chromium, against one real server."""

import pytest
from playwright.sync_api import expect

from tests.kinds import PAYLOADS
from tests.support import PASSWORD

# The bundled refund agent, whose model holds back its tool calls until a file appears.
HELD_REFUND = """
from pathlib import Path

from hitl_site.examples import refund
from hitl_site.examples.scripted.model import ScriptedModel
from tests.support.waiting import eventually

class Held(ScriptedModel):
    def _chunks(self, messages):
        for chunk in super()._chunks(messages):
            if any(call["name"] == "do_refund" for call in chunk.message.tool_call_chunks):
                eventually(Path("call").exists)
            if not chunk.text and "Refunded" in messages[-1].text:
                eventually(Path("finish").exists)
            yield chunk

refund.chat_model = Held
graph = refund.graph
"""


@pytest.fixture(scope="module")
def site(module_desk):
    (module_desk.directory / "held.py").write_text(HELD_REFUND)
    graphs = {n: f"hitl_site.examples.{n}:graph" for n in ("typed_form", "parallel_signoffs")}
    module_desk.config(graphs | {"asks": "tests.kinds:asks", "refund": "./held.py:graph"})
    module_desk.add_users({"first": "Reviewers", "second": "Reviewers", "shop": "Requesters"})
    module_desk.serve()
    return module_desk


@pytest.fixture
def visit(site, new_page):
    def visit(name, path):
        page = new_page()
        page.goto(f"{site.url}/login?next={path}")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        button(page, "Sign in").click()
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
        return page

    return visit


class Started:
    def __init__(self, site, workflow, **input):
        self.api = site.api("shop")
        self.id = self.api.post("/runs", json={"workflow": workflow, "input": input}).json()["id"]
        assert self.rested()["status"] == "waiting"
        items = self.api.get("/approvals", params={"run": self.id}).json()["items"]
        self.pages = [f"/inbox/{item['id']}" for item in items]

    def rested(self):
        return self.api.get(f"/runs/{self.id}?wait=60").json()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def decide(page, name):
    with page.expect_response("**/decide"):
        button(page, name).click()


def unfold(page, name):
    page.locator(".choice > summary", has_text=name).click()


def test_an_edit_shows_its_diff_while_it_is_typed(site, visit):
    payload = {"type": "review", "content": "**Closed** on Sunday.\n退货期限是七天。"}
    run = Started(site, "asks", payload=payload)
    page = visit("first", run.pages[0])
    expect(page.locator(".md strong")).to_have_text("Closed")
    unfold(page, "Edit")
    edited = "**Closed** on Monday.\n退货期限是三十天。"
    page.get_by_label("Your version").fill(edited)
    expect(page.locator(".diff.text del")).to_have_text(["Sunday", "七"])
    expect(page.locator(".diff.text ins")).to_have_text(["Monday", "三十"])
    expect(page.get_by_label("Your version")).to_be_focused()
    decide(page, "Edit and approve")
    assert run.rested()["state"]["received"] == edited
    page.goto(site.url + run.pages[0])
    expect(page.locator(".outcome ins")).to_have_text(["Monday", "三十"])


def test_a_nested_form_has_room_grows_rows_and_shows_faults_in_place(site, visit):
    run = Started(site, "typed_form")
    page = visit("first", run.pages[0])
    for label, typed in [("Ship on", "2030-01-31"), ("Street", "1 Quay"), ("City", "Leeds")]:
        page.get_by_label(label).fill(typed)
    button(page, "Add an item to Parcels").click()
    for row, contents, weight in [("Item 2", "Lamp", "-1"), ("Item 1", "Desk", "20.50")]:
        group = page.get_by_role("group", name=row)
        group.get_by_label("Contents").fill(contents)
        group.get_by_label("Weight").fill(weight)
    assert page.locator(".actions").evaluate("area => area.scrollHeight <= area.clientHeight")
    expect(button(page, "Submit")).to_be_in_viewport()
    decide(page, "Submit")
    faulty = page.get_by_role("group", name="Item 2").get_by_label("Weight")
    expect(faulty).to_have_attribute("aria-invalid", "true")
    faulty.fill("0.25")
    decide(page, "Submit")
    assert run.rested()["state"]["result"] == "20.75 kg to Leeds on 2030-01-31 (standard)."


def test_a_batch_shows_only_the_fields_of_each_calls_choice(site, visit):
    run = Started(site, "asks", payload=PAYLOADS["tool_batch"])
    page = visit("first", run.pages[0])
    unfold(page, "Decide each call")
    first, second = page.locator("#call-0"), page.locator("#call-1")
    second.get_by_label("Edit and approve").check()
    expect(first.get_by_label("Amount")).to_be_hidden()
    second.get_by_label("Amount").fill("6")
    expect(second.get_by_text("Changed from").last).to_be_visible()
    decide(page, "Send these decisions")
    expect(first.get_by_role("alert")).to_have_text("Choose what to do with this call.")
    first.get_by_label("Approve", exact=True).check()
    decide(page, "Send these decisions")
    approved, edited = run.rested()["state"]["received"]["decisions"]
    assert approved == {"type": "approve"}
    assert edited["edited_action"]["args"] == {"account": "008", "amount": 6}


def test_one_of_many_options_is_found_by_typing(site, visit):
    run = Started(site, "asks", payload={"options": [f"Depot {n}" for n in range(40)]})
    page = visit("first", run.pages[0])
    page.get_by_label("Find an option").fill("t 37")
    expect(page.locator(".plain-choice:visible code")).to_have_text(['"Depot 37"'])
    decide(page, "Depot 37")
    assert run.rested()["state"]["received"] == "Depot 37"


def test_two_people_answer_parallel_questions_in_any_order(site, visit):
    run = Started(site, "parallel_signoffs")
    first, second = visit("first", run.pages[2]), visit("second", run.pages[0])
    refusing = second.locator("#item-title").inner_text().split()[1]
    decide(first, "Approve")
    assert run.rested()["status"] == "waiting"
    decide(second, "Reject")
    first.goto(site.url + run.pages[1])
    decide(first, "Approve")
    assert run.rested()["state"]["result"] == f"Not signed. Refused by: {refusing}."


def test_tokens_arrive_before_the_pause_and_the_edited_refund_is_made(site, visit):
    shop = visit("shop", "/start/refund")
    shop.get_by_label("Message").fill("Order ORD_888 never arrived")
    button(shop, "Start run").click()
    expect(shop.locator("[data-streaming]")).to_contain_text("299.00")
    expect(shop.locator(".meta")).to_contain_text("Running")
    expect(shop.get_by_text("Scripted model")).to_be_visible()
    box = shop.get_by_label("Your next message")
    box.fill("Thank")
    expect(button(shop, "Send")).to_be_disabled()
    (site.directory / "call").touch()

    item = shop.get_by_role("link", name="Waiting for an answer").get_attribute("href")
    page = visit("first", item)
    expect(page.get_by_text("Has not run yet")).to_be_visible()
    expect(page.locator(".beside")).to_contain_text("Order ORD_888 never arrived")
    unfold(page, "Edit and approve")
    page.get_by_role("textbox", name="Amount").fill("150.50")
    decide(page, "Edit and approve")
    page.goto(site.url + item)
    expect(page.locator(".event")).to_contain_text("Sending 150.50 CNY")
    expect(page.locator("[data-streaming]")).to_contain_text("150.50")
    (site.directory / "finish").touch()
    expect(page.locator(".result")).to_contain_text("150.50")

    expect(shop.locator(".turn-tool").last).to_contain_text("Refunded 150.50 CNY on ORD_888.")
    expect(box).to_be_focused()
    shop.keyboard.type(" you")
    button(shop, "Send").click()
    expect(shop.locator(".chat .turn-user").last).to_contain_text("Thank you")
    expect(box).to_have_value("")
    expect(shop.locator(".chat .turn").last).to_contain_text("Scripted model")
