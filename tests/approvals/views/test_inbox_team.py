"""Agreeing, claiming and commenting in the inbox, without JavaScript."""

from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from approvals.inbox.bulk import decide_all
from approvals.inbox.deadlines import fire_due
from approvals.policies.editing import save_policy
from approvals.services import decide
from tests.html_forms import find_form
from tests.kinds import PAYLOADS
from tests.pages import ORDER, asking, press, signed_in, words


@pytest.fixture
def finance(make_user):
    return [make_user(f"finance-{number}", "finance") for number in range(3)]


@pytest.fixture
def clients(finance):
    return [signed_in(user) for user in finance]


def need_two(workflow, **more):
    save_policy("two", {"workflow": workflow, "groups": ["finance"], "approvals_needed": 2, **more})


@pytest.fixture
def refund(drive, finance):
    need_two("ask")
    request = {"title": "Refund?", "details": {"amount": 100, "to": "A"}, "editable": ["amount"]}
    return drive("ask", request)


def opened(client, item):
    return client.get(f"/inbox/{item.pk}")


def test_an_item_shows_who_agreed_and_who_is_still_needed(refund, clients):
    item = refund.item
    page = press(clients[0], opened(clients[0], item), "Approve")
    assert "1 of 2 from finance" in words(page)
    assert "Still needed, from: finance-1, finance-2" in words(page)
    assert "You have agreed" in words(page)
    assert "1 of 2" in words(clients[1].get("/inbox"))
    page = press(clients[1], opened(clients[1], item), "Approve")
    assert "Approved by finance-0" in words(page)
    assert "Approved by finance-1" in words(page)
    assert "Approved finance-0, finance-1" in words(clients[2].get("/decided"))


def test_a_vote_stops_counting_in_the_queue_when_its_voter_leaves(refund, finance, clients):
    decide(refund.item.pk, finance[0], "approve")
    finance[0].groups.clear()
    assert "0 of 2" in words(clients[1].get("/inbox"))


def test_an_edit_is_shown_with_its_old_value_and_approving_says_that_it_backs_it(
    refund, finance, clients
):
    item = refund.item
    decide(item.pk, finance[0], "approve")
    decide(item.pk, finance[1], "edit", {"amount": 80})
    page = opened(clients[2], item)
    shown = "finance-1 proposes: Edit and approve 80.00 Field Was Becomes Amount 100 80"
    assert shown in words(page)
    assert "no longer counts" in words(page).partition("Approved by finance-0")[2]
    page = press(clients[2], page, "Approve the proposed answer")
    assert "Amount 100 80 finance-2 agreed" in words(page)
    assert refund.work().state["details"]["amount"] == 80
    row = "amount: 80 80.00 Edit and approve finance-1, finance-2"
    assert row in words(clients[0].get("/decided"))


PAID = {"account": "007", "amount": 60}
BOTH = {"account": "009", "amount": 60}


@pytest.fixture
def admins(make_user):
    """Only admins answer a debug pause."""
    return [make_user(f"admin-{number}", "finance", admin=True) for number in range(2)]


def edit_of(args):
    return {"type": "edit", "edited_action": {"name": "pay", "args": args}}


@pytest.mark.parametrize(
    ("payload", "first", "button", "typed", "expected"),
    [
        ("tool_call", ["edit", PAID], "Edit and approve", {"value.account": "009"}, BOTH),
        (
            "debug",
            ["edit", {"tries": 4}],
            "Change the state",
            {"value.code": "8"},
            {"tries": 4, "code": "8"},
        ),
        ("review", ["edit", "Closed."], "Edit and approve", {}, "Closed."),
        (
            "tool_batch",
            ["submit", [{"type": "approve"}, edit_of(PAID)]],
            "Send these decisions",
            {"call-0": "approve", "call-1": "edit", "call-1-edit.account": "009"},
            [{"type": "approve"}, edit_of(BOTH)],
        ),
    ],
)
def test_a_second_edit_starts_from_the_proposal(
    drive, admins, payload, first, button, typed, expected
):
    need_two("under_test")
    item = drive(asking(PAYLOADS[payload])).item
    decide(item.pk, admins[0], *first)
    client = signed_in(admins[1])
    press(client, opened(client, item), button, typed)
    assert item.decisions.get(user=admins[1]).value == expected


def test_a_second_edit_keeps_the_proposals_rows_through_a_new_row(drive, finance, clients):
    need_two("ask")
    details = {"to": ["A"], "amount": 5, "fixed": 1}
    item = drive("ask", {"title": "Pay?", "details": details, "editable": ["to", "amount"]}).item
    decide(item.pk, finance[0], "edit", {"to": ["B", "C"], "fixed": 1})
    page = press(clients[1], opened(clients[1], item), "Add an item to To")
    assert "Your edit starts from the proposed answer." in words(page)
    press(clients[1], page, "Edit and approve", {"value.to.2": "D"})
    assert item.decisions.get(user=finance[1]).value == {"to": ["B", "C", "D"], "amount": 5}


def test_a_form_from_before_a_proposal_sends_only_what_it_showed(drive, admins):
    need_two("under_test")
    item = drive(asking(PAYLOADS["debug"])).item
    client = signed_in(admins[1])
    page = opened(client, item)
    decide(item.pk, admins[0], "edit", {"unseen": 1})
    press(client, page, "Change the state", {"value.code": "8"})
    assert item.decisions.get(user=admins[1]).value == {"code": "8"}


def test_a_post_that_asks_for_a_drafts_rows_decides_nothing(refund, clients):
    data = {"action": "approve", "version": 1, ":reshape": "restore"}
    assert clients[0].post(f"/inbox/{refund.item.pk}/decide", data).status_code == 200
    assert not refund.item.decisions.exists()


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_bulk_never_picks_an_option_of_a_choice(drive, reviewer, action):
    item = drive(asking({"options": ["approve", "reject"]})).item
    page = signed_in(reviewer).post("/inbox/bulk", {"action": action, "item": f"{item.pk}:1"})
    [report] = decide_all(reviewer, {item.pk: 1}, action)
    assert report.error == "This question must be answered by itself."
    assert report.error in words(page)
    assert not item.decisions.exists()


def test_a_form_from_before_an_edit_needs_a_reload_which_keeps_its_text(refund, finance, clients):
    item = refund.item
    page = opened(clients[0], item)
    decide(item.pk, finance[1], "edit", {"amount": 90_000})
    for _ in range(2):
        page = press(clients[0], page, "approve", {"comment": "Checked the bank"})
        assert page.status_code == 409
        assert "changed while you had it open" in words(page)
    page = press(clients[0], page, "Reload the item")
    assert refund.status == "waiting"
    assert "changed while you had it open" not in words(page)
    press(clients[0], page, "Approve the proposed answer")
    assert (refund.status, item.decisions.last().comment) == ("queued", "Checked the bank")


@pytest.mark.parametrize(
    ("payload", "answer", "received"),
    [
        ({"options": ["approve", "hold"]}, ["hold"], "hold"),
        ({"options": ["approve", "hold"]}, ["approve"], "approve"),
        ({"input_type": "text"}, ["reply", "007"], "007"),
        ("Go on?", ["submit", None], None),
    ],
)
def test_agree_sends_the_proposals_own_answer(drive, finance, clients, payload, answer, received):
    need_two("under_test")
    run = drive(asking(payload))
    decide(run.item.pk, finance[0], *answer)
    press(clients[1], opened(clients[1], run.item), "Agree")
    assert run.work().state["log"] == [received]


def test_agree_never_backs_a_proposal_that_was_not_shown(drive, finance, clients):
    need_two("under_test")
    run = drive(asking({"options": ["pay", "hold"]}))
    decide(run.item.pk, finance[0], "hold")
    page = opened(clients[1], run.item)
    decide(run.item.pk, finance[2], "pay")
    assert press(clients[1], page, "Agree").status_code == 409
    assert run.status == "waiting"


def test_a_batchs_proposal_says_what_happens_to_each_call(drive, finance, clients):
    need_two("under_test")
    calls = [{"name": name, "args": {"amount": 5}} for name in ("pay", "wipe")]
    allowed = ["approve", "edit", "reject"]
    configs = [{"action_name": call["name"], "allowed_decisions": allowed} for call in calls]
    run = drive(asking({"action_requests": calls, "review_configs": configs}))
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 7}}}
    decide(run.item.pk, finance[0], "submit", [edit, {"type": "reject", "message": "Never"}])
    text = words(opened(clients[1], run.item))
    assert "1. pay Runs as edited Amount 7 2. wipe Rejected Amount 5 Never" in text
    assert "1. pay › Amount 5 7" in text


def test_someone_is_told_up_front_that_a_run_is_their_own(drive, finance, clients):
    need_two("order_risk")
    item = drive("order_risk", ORDER, requester=finance[0]).item
    assert "You started this run" in words(opened(clients[0], item))
    assert "You started this run" not in words(opened(clients[1], item))


def test_a_policy_that_could_not_be_applied_says_why(drive, admin):
    need_two("ask", when=[{"field": "amount", "op": ">", "value": 5}])
    item = drive("ask", {"title": "Pay?", "details": {"amount": "lots"}}).item
    assert "from admins The policy “two” could not be applied" in words(
        opened(signed_in(admin), item)
    )


def test_a_deadline_shows_as_due_and_then_as_the_systems_decision(drive, clients):
    need_two("order_risk", due_in=60, on_due={"action": "reject", "value": "Too late"})
    item = drive("order_risk", ORDER).item
    assert "Due" in words(opened(clients[0], item)).partition("Asked")[2]
    with mock.patch("django.utils.timezone.now", return_value=timezone.now() + timedelta(hours=1)):
        assert "Overdue" in words(opened(clients[0], item)).partition("Asked")[2]
        fire_due()
    text = words(opened(clients[0], item))
    assert "Rejected by the system" in text
    assert "the deadline passed Too late" in text


def test_a_claim_must_be_taken_over_before_anyone_else_answers(refund, clients):
    item, (first, second, _) = refund.item, clients
    assert "Claimed by you" in words(press(first, opened(first, item), "Claim"))
    assert "Claimed by finance-0" in words(second.get("/inbox"))
    page = opened(second, item)
    assert press(second, page, "Approve").status_code == 409
    page = press(second, page, "Take over")
    page = press(second, page, "Release")
    assert refund.item.holder is None


def test_an_assignment_says_who_made_it_and_starts_with_nobody(refund, clients):
    item, (first, second, third) = refund.item, clients
    assert "Choose whom to assign" in words(press(second, opened(second, item), "Assign"))
    assert refund.item.holder is None

    page = press(second, opened(second, item), "Assign", {"to": "finance-2"})
    assert "Assigned to finance-2 by finance-1" in words(page)
    assert "Assigned to you by finance-1" in words(opened(third, item))
    assert "Assigned to finance-2" in words(first.get("/inbox"))
    refused = press(first, opened(first, item), "Approve")
    assert "finance-1 assigned this item to finance-2" in words(refused)

    page = press(first, opened(first, item), "Take over")
    assert "Claimed by you" in words(page)
    assert "Assigned" not in words(page)


def test_a_decided_item_shows_its_policy(refund, finance, clients):
    item = refund.item
    for user in finance[:2]:
        decide(item.pk, user, "approve")
    assert "Policy two : 2 people from finance, not the requester" in words(
        opened(clients[2], item)
    )


def test_take_next_claims_within_the_filter_and_says_when_nothing_is_left(drive, reviewer):
    client = signed_in(reviewer)
    runs = [drive("order_risk", ORDER | {"order_id": name}) for name in ("ONE", "TWO")]
    page = press(client, client.get("/inbox?view=mine&q=two"), "Take next")
    assert page.redirect_chain == [(f"/inbox/{runs[1].item.pk}?view=mine&q=two", 302)]
    assert "No unclaimed item here needs you" in words(press(client, page, "Take next"))
    assert [run.item.holder for run in runs] == [None, reviewer]


def test_a_comment_stays_text_and_decides_nothing(refund, clients, auditor):
    page = press(clients[0], opened(clients[0], refund.item), "Post", {"text": "<b>Why</b> 100?"})
    assert "<b>Why</b> 100?" in words(opened(signed_in(auditor), refund.item))
    form = find_form(page, button="Post")
    assert clients[0].post(form.action, form.submit({"text": " "})).status_code == 422
    assert not refund.item.decisions.exists()


@pytest.mark.parametrize(("role", "status"), [("auditor", 403), ("outsider", 404)])
def test_only_those_who_may_decide_work_on_an_item(refund, request, role, status):
    client, item = signed_in(request.getfixturevalue(role)), refund.item
    data = {"do": "claim", "to": "finance-0", "text": "Hm", "version": 1}
    for route in ("claim", "assign", "comment", "agree", "reload"):
        assert client.post(f"/inbox/{item.pk}/{route}", data).status_code == status, route
    client.post("/inbox/take-next")
    for route in ("bulk", "bulk/apply"):
        page = client.post(f"/inbox/{route}", {"action": "approve", "item": f"{item.pk}:1"})
        assert ("Refund?" in words(page)) == (role == "auditor")
    assert refund.item.holder is None
    assert not item.decisions.exists()
