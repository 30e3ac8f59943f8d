"""What a form shows is what the workflow gets, however slowly the server's replies arrive."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, decide, expect_idle, follow, unfold
from tests.browser.test_kinds import Started
from tests.kinds import BOOKING, elicitation
from tests.support import eventually

pytestmark = pytest.mark.usefixtures("on_one_database")


@pytest.fixture
def unheld(site):
    """Lets the refund agent's model speak freely, and leaves it as it was for the next test."""
    files = [site.directory / name for name in ("call", "finish")]
    missing = [file for file in files if not file.exists()]
    for file in missing:
        file.touch()
    yield
    for file in missing:
        file.unlink()


def ended(run):
    return eventually(lambda: (found := run.rested())["status"] == "done" and found)


@pytest.mark.parametrize("through_mcp", [False, True])
def test_the_defaults_that_a_form_shows_are_sent(site, visit_slowly, through_mcp):
    asked = {"payload": "Book a room", "schema": BOOKING}
    run = Started(site, "asks", **{"payload": elicitation(a=BOOKING)} if through_mcp else asked)
    page = visit_slowly("first", run.pages[0])
    expect(page.get_by_label("Seats")).to_have_value("2")
    expect(page.get_by_label("Cellar")).to_be_checked()
    expect(page.get_by_label("Garden")).not_to_be_checked()
    page.locator(".sf").get_by_label("Name").fill("Ann")
    decide(page, "Submit")
    received = ended(run)["state"]["received"]
    content = received["responses"]["a"]["content"] if through_mcp else received
    assert content == {"name": "Ann", "seats": 2, "dry_run": True, "room": "r2"}


def test_a_graph_with_messages_is_started_with_its_other_field(site, visit_slowly):
    page = visit_slowly("shop", "/start/billing")
    page.get_by_label("Invoice").fill("N-4")
    follow(button(page, "Start run"))
    run = site.api("shop").get(f"/runs/{page.url.rpartition('/')[2]}?wait=60").json()
    assert (run["status"], run["state"]) == ("waiting", {"messages": [], "invoice": "N-4"})


def test_a_fork_refuses_a_wrong_currency_and_previews_the_one_it_will_use(site, visit_slowly):
    api, run = site.api("admin"), Started(site, "order_risk", order_id="F-1", amount="20000")
    last = api.get(f"/runs/{run.id}/history").json()["items"][-1]["id"]
    path = f"/admin/workflows/run/{run.id}/checkpoints/{last}/fork/"
    page = visit_slowly("admin", path, expected_errors="status of 422")
    page.get_by_label("Currency").fill("euros")
    follow(button(page, "Review the fork"))
    expect(page.get_by_role("alert").filter(has_text="three letters")).to_be_visible()
    page.get_by_label("Currency").fill("gbp")
    follow(button(page, "Review the fork"))
    expect(page.locator(".state-changes ins")).to_have_text("GBP")
    expect(page.get_by_text("has adjusted what you typed")).to_be_visible()
    follow(button(page, "Make the fork"))
    [fork] = [each for each in api.get("/runs").json()["items"] if each["forked_from"] == run.id]
    assert api.get(f"/runs/{fork['id']}?wait=60").json()["state"]["currency"] == "GBP"


def test_a_refund_edited_above_the_total_is_mended_by_its_reviewer(site, unheld, visit_slowly):
    run = Started(site, "refund", messages=[{"role": "user", "content": "ORD_888 never arrived"}])
    page = visit_slowly("first", run.pages[0])
    amount = page.locator(".sf").get_by_label("Amount")
    unfold(page, "Edit and approve")
    amount.fill("1000")
    decide(page, "Edit and approve")
    expect(page.locator("#item .callout")).to_contain_text("above its total of 299.00")
    follow(page.get_by_role("link", name="Answer again"))
    expect(amount).to_have_value("1000")
    expect(page.locator(".sf-changed .sf-was")).to_contain_text("299.00")
    amount.fill("100")
    decide(page, "Edit and approve")
    assert "Refunded 100.00 CNY on ORD_888" in ended(run)["state"]["messages"][-1]["content"]


def test_a_continued_chat_can_be_cancelled_without_a_reload(site, unheld, visit):
    api, hello = site.api("shop"), {"messages": [{"role": "user", "content": "Hello"}]}
    run = api.post("/runs", json={"workflow": "refund", "input": hello}).json()["id"]
    assert api.get(f"/runs/{run}?wait=60").json()["status"] == "done"
    page = visit("shop", f"/runs/{run}")
    expect(page.get_by_text("Cancel run…")).to_be_hidden()
    page.get_by_label("Your next message").fill("ORD_888 never arrived")
    button(page, "Send").click()
    expect(page.get_by_text("Waiting for an answer:")).to_be_visible()
    expect_idle(page)
    unfold(page, "Cancel run")
    page.get_by_label("Reason for cancelling").fill("It came after all.")
    follow(button(page, "Cancel run"))
    assert api.get(f"/runs/{run}").json()["status"] == "cancelled"
