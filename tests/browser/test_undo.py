"""A slip is undone while the next item is already open."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import inspection
from tests.browser.steps import (
    actions_on,
    begin_rejecting,
    button,
    decide,
    open_item,
    press_when_ready,
    row,
    unfold,
)

pytestmark = pytest.mark.usefixtures("on_one_database")


@pytest.fixture
def server(patient_installation):
    return patient_installation


@pytest.fixture
def orders(hold):
    return [hold(f"UNDO-{number}") for number in range(3)]


def test_z_takes_back_one_answer_after_another(site, visit, orders):
    page, other = visit("first", f"/inbox/{orders[0]}"), visit("second", f"/inbox/{orders[0]}")
    press_when_ready(page, "UNDO-0", "a")
    expect(button(other, "Approve")).to_be_disabled()
    expect(button(other, "Undo")).to_have_count(0)
    press_when_ready(page, "UNDO-1", "a")
    press_when_ready(page, "UNDO-2", "z")
    press_when_ready(page, "UNDO-1", "z")
    expect(page.locator("#item-title")).to_contain_text("UNDO-0")
    expect(page.get_by_text("first took back “Approve”")).to_be_visible()
    press_when_ready(page, "UNDO-0", "z")
    expect(page.get_by_text("no answer that can still be undone")).to_be_visible()
    assert [actions_on(site, item) for item in orders] == [[], [], []]
    expect(button(other, "Approve")).to_be_enabled()


def test_z_that_is_quicker_than_the_reply_waits_for_it(site, visit, orders, hold_replies):
    page = visit("first", f"/inbox/{orders[0]}", fresh=True)
    let_go = hold_replies(page, "**/decide")
    button(page, "Approve").click()
    page.keyboard.press("z")
    page.wait_for_timeout(600)
    let_go()
    expect(page.get_by_text("first took back “Approve”")).to_be_visible()
    assert actions_on(site, orders[0]) == []


def test_z_works_when_it_is_hammered_and_straight_after_stray_text(site, visit, orders):
    page = visit("first", f"/inbox/{orders[0]}")
    decide(page, "Approve")
    press_when_ready(page, "UNDO-1", *"oops ")
    page.wait_for_timeout(500)
    page.keyboard.type("zzz", delay=100)
    expect(page.get_by_text("first took back “Approve”")).to_be_visible()


def test_undo_pressed_while_the_next_answer_is_on_its_way_takes_back_its_own(
    site, visit, orders, hold_replies
):
    page = visit("first", f"/inbox/{orders[0]}", fresh=True)
    decide(page, "Approve")
    let_go = hold_replies(page, "**/decide")
    button(page, "Approve").click()
    button(page, "Undo").click()
    let_go()
    expect(page.get_by_text("first took back “Approve”")).to_be_visible()
    assert [len(actions_on(site, item)) for item in orders] == [0, 1, 0]
    expect(page.locator(".last")).to_contain_text("UNDO-1")


@pytest.mark.parametrize("path", ["/inbox?view=unclaimed", "/decided"])
def test_undo_follows_to_another_page_of_a_phone(site, visit, orders, path):
    page = visit("first", f"/inbox/{orders[0]}", viewport=inspection.PHONE)
    decide(page, "Approve")
    page.goto(site.url + path)
    expect(page.locator(".last")).to_contain_text("UNDO-0")
    button(page, "Undo").click()
    expect(page.get_by_text("first took back “Approve”")).to_be_visible()


def test_an_undone_rejection_returns_with_its_reason_and_send_now_ends_the_wait(visit, hold):
    hold("ALONE-1")
    page = visit("first")
    begin_rejecting(page, "ALONE-1", "Not pad")
    decide(page, "Reject")
    expect(page.locator("[data-countdown]")).to_have_text(re.compile(r"^\d+ s$"))
    button(page, "Undo").click()
    expect(page.get_by_label("Reason")).to_have_value("Not pad")
    page.get_by_label("Reason").fill("Not paid")
    decide(page, "Reject")
    button(page, "Send now").click()
    expect(page.get_by_text("was rejected: Not paid")).to_be_visible()
    expect(button(page, "Undo")).to_have_count(0)


def test_a_selection_is_undone_from_the_next_item_and_is_selected_again(site, visit, orders):
    page = visit("first")
    for number in (0, 1):
        page.get_by_label(f"Select Order UNDO-{number}").check()
    button(page, "Approve selected").click()
    page.get_by_label("Comment").fill("Known buyers")
    button(page, "Approve 2 items").click()
    expect(page.get_by_text("You approved 2 items")).to_be_visible()
    open_item(page, "UNDO-2")
    assert inspection.faults_in(page, "undo") == []
    press_when_ready(page, "UNDO-2", "z")
    expect(page.get_by_text("You took back 2 answers")).to_be_visible()
    assert [actions_on(site, item) for item in orders] == [[], [], []]

    expect(page.get_by_label("Select Order UNDO-1")).to_be_checked()
    button(page, "Approve selected").click()
    expect(page.locator("#bulk-reason")).to_have_value("Known buyers")
    button(page, "Approve 2 items").click()
    button(page, "Send now").click()
    expect(button(page, "Undo")).to_have_count(0)
    run = site.api("admin").get(f"/approvals/{orders[1]}").json()["run"]
    assert site.api("admin").get(f"/runs/{run}?wait=60").json()["status"] == "done"


@pytest.mark.usefixtures("large_needs_two")
def test_z_takes_back_the_last_answer_and_not_the_open_items_vote(site, visit, start):
    first, second = (start("order_risk", order_id=f"LAST-{n}", amount="90000") for n in (1, 2))
    site.api("treasurer").post(f"/approvals/{first}/decisions", json={"action": "approve"})
    page = visit("treasurer", f"/inbox/{second}")
    decide(page, "Approve")
    open_item(page, "LAST-1")
    press_when_ready(page, "LAST-1", "z")
    expect(page.locator("#item-title")).to_contain_text("LAST-2")
    assert [len(actions_on(site, item)) for item in (first, second)] == [1, 0]


@pytest.mark.usefixtures("large_needs_two")
def test_a_vote_is_withdrawn_from_its_item(site, visit, start):
    item = start("order_risk", order_id="VOTE-1", amount="90000")
    site.api("treasurer").post(f"/approvals/{item}/decisions", json={"action": "approve"})
    page = visit("treasurer", f"/inbox/{item}")
    button(page, "Withdraw my vote").click()
    expect(row(page, "VOTE-1")).to_contain_text("0 of 2")
    expect(button(page, "Approve")).to_be_enabled()


def test_an_undone_edit_gets_its_added_rows_back(start, visit):
    item = start("stopping", question="Shut on Monday", tags=[])
    page = visit("first", f"/inbox/{item}")
    press_when_ready(page, "Paused before post")
    unfold(page, "Edit and continue")
    page.get_by_role("button", name="Add an item to Tags").click()
    page.locator("[name='value.tags.0']").fill("Urgent")
    decide(page, "Edit and continue")
    button(page, "Undo").first.click()
    expect(page.get_by_text("first took back")).to_be_visible()
    expect(page.locator("[name='value.tags.0']")).to_have_value("Urgent")
