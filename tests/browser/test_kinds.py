"""Editors, forms and agents in Chromium, against one real server."""

from playwright.sync_api import expect

from tests.browser.steps import button, decide, expect_idle, follow, unfold
from tests.kinds import PAYLOADS
from tests.support import eventually


class Started:
    def __init__(self, site, workflow, **input):
        self.api = site.api("shop")
        self.id = self.api.post("/runs", json={"workflow": workflow, "input": input}).json()["id"]
        assert self.rested()["status"] == "waiting"
        items = self.api.get("/approvals", params={"run": self.id}).json()["items"]
        self.pages = [f"/inbox/{item['id']}" for item in items]

    def rested(self):
        return self.api.get(f"/runs/{self.id}?wait=60").json()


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


def test_a_draft_keeps_its_rows_its_branch_and_a_time_in_the_browsers_zone(site, visit):
    cash, card = (
        {"title": key, "properties": {key: {"type": "string"}}} for key in ("Till", "Pin")
    )
    fields = {
        "names": {"type": "array", "items": {"type": "string"}, "default": ["Old"]},
        "method": {"oneOf": [cash | {"required": ["Till"]}, card | {"required": ["Pin"]}]},
        "due": {"type": "string", "format": "date-time"},
    }
    run = Started(site, "asks", payload="Who?", schema={"type": "object", "properties": fields})
    Started(site, "asks", payload="Next?")
    page = visit("first", run.pages[0], timezone_id="America/New_York")
    rows = page.locator(".sf-row input")

    def reshape(name, count):
        button(page, name).click()
        expect(rows).to_have_count(count)

    page.get_by_label("Due").first.fill("2030-07-31T09:30")
    expect(page.get_by_label("Time zone of Due")).to_have_value("-04:00")
    page.get_by_label("Due").first.fill("2030-01-31T09:30")
    for count, name in [(2, "Kept"), (3, "Removed")]:
        reshape("Add an item to Names", count)
        rows.last.fill(name)
    reshape("Remove Item 3 from Names", 2)
    reshape("Add an item to Names", 3)
    reshape("Remove Item 1 from Names", 2)
    page.get_by_role("combobox", name="Method").select_option(label="Pin")
    page.get_by_role("textbox", name="Pin").fill("007")

    for title in ("Next?", "Who?"):
        page.locator(".row", has_text=title).click()
        expect(page.locator("#item-title")).to_have_text(title)
    expect(rows.first).to_have_value("Kept")
    expect(rows.last).to_have_value("")
    rows.last.fill("New")
    expect_idle(page)
    page.reload()
    expect(rows.last).to_have_value("New")
    decide(page, "Submit")
    assert run.rested()["state"]["received"] == {
        "names": ["Kept", "New"],
        "method": {"Pin": "007"},
        "due": "2030-01-31T09:30:00-05:00",
    }


def test_a_form_that_comes_back_late_stays_out_of_the_next_item(site, visit):
    schema = {"type": "array", "items": {"type": "string"}}
    run, _ = (Started(site, "asks", payload=title, schema=schema) for title in ("One?", "Two?"))
    page, held = visit("first", run.pages[0], fresh=True), []
    page.route("**/decide", lambda route: held.append(route))
    page.evaluate(
        """document.addEventListener("htmx:beforeSend", ({ detail }) => {
            window.ended ??= new Promise((end) => detail.xhr.addEventListener("loadend", end));
        })"""
    )
    page.locator(".sf-add").click()
    page.locator(".row", has_text="Two?").click()
    expect(page.locator("#item-title")).to_have_text("Two?")
    eventually(lambda: page.evaluate("true") and held)[0].continue_()
    page.evaluate("window.ended.then(() => true)")
    expect(page.locator(".sf-row")).to_have_count(0)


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
    follow(button(shop, "Start run"))
    expect(shop.locator("[data-streaming]", has_text="299.00")).to_be_visible()
    expect(shop.locator(".meta")).to_contain_text("Running")
    expect(shop.get_by_text("Scripted model").first).to_be_visible()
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
    expect(page.locator(".event", has_text="Sending 150.50 CNY")).to_be_visible()
    expect(page.locator("[data-streaming]", has_text="150.50")).to_be_visible()
    (site.directory / "finish").touch()
    expect(page.locator(".result")).to_contain_text("150.50")

    expect(shop.locator(".turn-tool").last).to_contain_text("Refunded 150.50 CNY on ORD_888.")
    expect(box).to_be_focused()
    shop.keyboard.type(" you")
    button(shop, "Send").click()
    expect(shop.locator(".chat .turn-user").last).to_contain_text("Thank you")
    expect(box).to_have_value("")
    expect(shop.locator(".chat .turn").last).to_contain_text("Scripted model")
