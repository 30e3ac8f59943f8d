"""Questions of an author's own making, answered by someone who has never seen JSON."""

import pytest
from playwright.sync_api import expect

from tests.browser.inspection import faults_in
from tests.browser.steps import button, decide, expect_idle, expect_ready, follow, unfold


@pytest.fixture
def state_after(site):
    def state_after(item):
        api = site.api("admin")
        run = api.get(f"/approvals/{item}").json()["run"]
        return api.get(f"/runs/{run}?wait=60").json()["state"]

    return state_after


def test_an_admin_gives_an_open_question_buttons_while_a_reviewer_has_it_open(
    site, start, visit, state_after
):
    item = start("question", question="## The rota\n\nAnswer 'publish' or 'hold'.")
    reviewer, admin = visit("first", f"/inbox/{item}"), visit("admin", f"/inbox/{item}")
    expect_ready(admin, "The rota")
    follow(admin.get_by_role("link", name="Define the answers for this node"))
    preview = admin.locator("#form-preview")
    expect(preview).to_contain_text('Hold sends "hold"')
    admin.get_by_label("Sends").nth(1).fill("hold: $text")
    admin.get_by_label("Approves").first.check()
    admin.get_by_label("Rejects").nth(1).check()
    expect(preview.locator(".btn-reject")).to_have_text("Hold")
    expect(preview).to_contain_text('"hold: $text"')
    expect_idle(admin)
    assert faults_in(admin, "the form's editor") == []
    try:
        follow(button(admin, "Save"))
        expect(button(admin, "Publish")).to_be_visible()

        button(reviewer, "Reload the item").click()
        expect(button(reviewer, "Publish")).to_be_visible()
        expect_ready(reviewer, "The rota")
        unfold(reviewer, "Hold")
        reviewer.get_by_label("Reason", exact=True).fill("Two gaps")
        decide(reviewer, "Hold")
        assert state_after(item)["result"] == "hold: Two gaps"
    finally:
        site.api("admin").delete("/forms/question-ask")


def test_steps_are_ticked_and_questions_filled_in(start, visit, state_after):
    item = start("asks", payload={"steps": ["Pack", "Insure", "Ship"]})
    page = visit("first", f"/inbox/{item}")
    expect_ready(page, "Which steps?")
    page.get_by_label("Insure").uncheck()
    decide(page, "Send")
    assert state_after(item)["received"] == ["Pack", "Ship"]

    asked = [{"question": "Stairs?", "choices": ["some", "none"]}, "Pets?"]
    item = start("asks", payload={"questions": asked})
    page = visit("first", f"/inbox/{item}")
    expect_ready(page, "2 questions")
    page.get_by_label("None", exact=True).check()
    page.get_by_label("Pets?").fill("A cat")
    decide(page, "Send")
    assert state_after(item)["received"] == {"Stairs?": "none", "Pets?": "A cat"}


def test_the_state_is_edited_at_a_breakpoint(start, visit, state_after):
    item = start("stopping", question="Shut on Monday")
    page = visit("first", f"/inbox/{item}")
    expect_ready(page, "Paused before post")
    unfold(page, "Edit and continue")
    page.get_by_label("Question").fill("Shut on Tuesday")
    expect(page.locator(".sf-changed .sf-was")).to_contain_text("Shut on Monday")
    assert faults_in(page, "an edit of the state") == []
    decide(page, "Edit and continue")
    assert state_after(item)["result"] == "Shut on Tuesday"


def test_nothing_is_lost_while_a_form_is_redrawn(site, start, visit, hold_replies):
    item = start("question", question="Answer 'publish' or 'hold'.")
    page = visit("admin", f"/new-form?item={item}", fresh=True)
    sends = page.get_by_label("Sends")
    sends.first.fill("go")
    for branch, rows in [("Fields", 0), ("Buttons", 2)]:
        page.get_by_label("Answered with").first.select_option(label=branch)
        expect(sends).to_have_count(rows)
    expect(sends.first).to_have_value("go")
    expect_idle(page)

    let_go = hold_replies(page, "**/new-form*")
    page.get_by_role("button", name="Remove").last.click()
    sends.first.fill("go now")
    button(page, "Save").click()
    try:
        with page.expect_event("load"):
            let_go()
        saved = site.api("admin").get("/forms/question-ask").json()
        assert [each["value"] for each in saved["answers"]] == ["go now"]
    finally:
        site.api("admin").delete("/forms/question-ask")
