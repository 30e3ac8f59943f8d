"""Stages in order, additional policies and named approvers."""

import pytest

from approvals.inbox.deadlines import fire_due
from approvals.inbox.undo import undo
from approvals.models import Approval, AuditEntry
from approvals.policies.editing import save_policy
from tests.api_client import ORDER, Api
from tests.approvals.policies.conftest import CHAIN
from tests.approvals.policies.voting import fresh, inbox_of, vote
from tests.driving import later
from tests.pages import signed_in, words
from workflows.errors import Conflict, Forbidden, Invalid, NotFound

EXPORT = {"workflow": "ask", "additional": True, "groups": ["export"]}


def turns(item):
    return [rule.turn for rule in Approval.objects.get(pk=item.pk).rules]


@pytest.mark.usefixtures("three_stages")
def test_an_item_is_only_in_the_inbox_of_the_stage_whose_turn_it_is(staff, request_for):
    run, order = request_for(), [staff.manager, staff.finance, staff.cfo]
    item = run.item
    for person in order:
        assert [each for each in order if inbox_of(each)] == [person]
        assert [e for e in order if Api(e).get("/approvals?status=pending").json()["count"]] == [
            person
        ]
        for other in (each for each in [*order, staff.manager2] if not inbox_of(each)):
            for action in ("approve", "reject"):
                with pytest.raises((NotFound, Forbidden)):
                    vote(item, other, action)
        assert run.work().status == "waiting"
        vote(item, person)
    assert run.work().state["approved"]
    assert all(inbox_of(each, "decided") == [item] for each in order)
    assert [each.data["counted"] for each in AuditEntry.objects.filter(event="approval.voted")] == [
        [{"policy": "chain", "stage": n, "name": s.get("name"), "group": s["groups"][0]}]
        for n, s in enumerate(CHAIN, 1)
    ]


@pytest.mark.usefixtures("three_stages")
def test_the_page_shows_the_chain_and_where_it_stands(staff, request_for):
    vote(item := request_for().item, staff.manager)
    page = words(signed_in(staff.finance).get(f"/inbox/{item.pk}"))
    assert "Manager: 1 of 1 from managers · manager" in page
    assert "Stage 2: 0 of 1 from finance Their turn Stage 3: 0 of 1 from cfo" in page
    own = words(signed_in(staff.manager).get(f"/inbox/{item.pk}"))
    assert "at another stage than yours. Withdraw my vote" in own


@pytest.mark.usefixtures("three_stages")
def test_one_rejection_ends_it(staff, request_for):
    vote((run := request_for()).item, staff.manager)
    vote(run.item, staff.finance, "reject")
    assert run.work().state["approved"] is False


@pytest.mark.usefixtures("three_stages")
def test_an_edit_starts_the_chain_again(staff, request_for):
    item = (run := request_for()).item
    for person in (staff.manager, staff.finance):
        vote(item, person)
    vote(item, staff.cfo, "edit", {"amount": 90})
    assert turns(item) == ["now", "later", "later"]
    for person in (staff.manager, staff.finance):
        vote(item, person)
    assert (run.work().status, inbox_of(staff.cfo)) == ("waiting", [item])
    vote(item, staff.cfo)
    assert run.work().state["details"] == {"amount": 90}


@pytest.mark.usefixtures("three_stages")
def test_one_person_counts_in_one_stage(make_user, admin, request_for):
    for person in (make_user("both", "managers", "finance"), admin):
        vote(item := request_for().item, person)
        with pytest.raises(Conflict, match="already agreed"):
            vote(item, person)
        assert turns(item) == ["over", "now", "later"]


@pytest.mark.usefixtures("three_stages")
def test_a_vote_that_is_taken_back_brings_its_stage_back(staff, request_for):
    vote(item := request_for().item, staff.manager)
    undo(fresh(staff.manager), item.pk)
    assert (inbox_of(staff.manager), inbox_of(staff.finance)) == ([item], [])
    for person in (staff.manager, staff.finance, staff.cfo):
        vote(item, person, undo_seconds=60)
    undo(fresh(staff.cfo), item.pk)
    assert (turns(item), inbox_of(staff.cfo)) == (["over", "over", "now"], [item])


def test_each_stages_deadline_runs_from_its_own_turn(staff, request_for):
    stages = [each | {"due_in": 3600, "on_due": {"action": "reject"}} for each in CHAIN[:2]]
    save_policy("chain", {"workflow": "ask", "stages": stages})
    run = request_for()
    with later(minutes=50):
        vote(run.item, staff.manager)
    with later(minutes=100):
        fire_due()
    assert run.item.is_pending
    with later(minutes=111):
        fire_due()
    assert run.work().state["approved"] is False


def test_a_deadline_cannot_approve_a_chain(db):
    stages = [CHAIN[0], CHAIN[1] | {"due_in": 5, "on_due": {"action": "approve"}}]
    with pytest.raises(Invalid, match="can only reject"):
        save_policy("chain", {"workflow": "ask", "stages": stages})


@pytest.mark.parametrize("given", ["reject", "Reject"])
def test_a_deadline_rejects_an_order_with_no_reason_given(drive, given):
    save_policy("slow", {"workflow": "order_risk", "due_in": 5, "on_due": {"action": given}})
    run = drive("order_risk", ORDER)
    with later(seconds=6):
        fire_due()
    assert run.work().state["rejection_reason"] == "No answer came in time."


@pytest.mark.parametrize("last", ["finance", "export"])
def test_an_additional_policy_needs_a_person_of_its_own(staff, make_user, request_for, last):
    save_policy("money", {"workflow": "ask", "groups": ["finance"], "order": 5})
    save_policy("abroad", EXPORT)
    run = request_for()
    vote(run.item, make_user("both", "finance", "export"))
    assert run.work().status == "waiting"
    item = vote(run.item, getattr(staff, last))
    assert {each.counted[0]["group"] for each in item.decisions.all()} == {"finance", "export"}
    assert run.work().status == "done"


def test_an_additional_policy_never_takes_the_place_of_the_usual_review(staff, request_for):
    save_policy("abroad", EXPORT)
    assert [rule.deciders for rule in request_for().item.rules] == [["Reviewers"], ["export"]]


def test_an_approver_is_named_by_the_payload(make_user, reviewer, request_for):
    save_policy("boss", {"workflow": "ask", "approver_field": "boss"})
    boss, run = make_user("boss"), request_for(boss="boss")
    assert (inbox_of(boss), inbox_of(reviewer)) == ([run.item], [])
    vote(run.item, boss)
    assert run.work().state["decided_by"] == "boss"


@pytest.mark.parametrize(
    "named",
    [{}, {"boss": 5}, {"boss": "nobody"}, {"boss": "finance"}, {"boss": "manager"}],
    ids=str,
)
def test_a_name_that_cannot_be_trusted_sends_the_item_to_admins(staff, request_for, named):
    save_policy("boss", {"workflow": "ask", "approver_field": "boss", "groups": ["managers"]})
    [rule] = request_for(requester=staff.manager, **named).item.rules
    assert (rule.deciders, "found nobody who may decide" in rule.problem) == ([], True)


def test_a_named_approver_can_be_a_stage(staff, request_for):
    save_policy("chain", {"workflow": "ask", "approver_field": "boss", "stages": CHAIN[1:2]})
    item = request_for(boss="manager2").item
    assert (inbox_of(staff.manager), inbox_of(staff.manager2), inbox_of(staff.finance)) == (
        [],
        [item],
        [],
    )
    vote(item, staff.manager2)
    assert (inbox_of(staff.manager2), inbox_of(staff.finance)) == ([], [item])
    assert not vote(item, staff.finance).is_pending


@pytest.mark.usefixtures("three_stages")
def test_the_overview_has_figures_for_each_stage(staff, admin, request_for):
    rejected, waiting = request_for().item, request_for().item
    vote(rejected, staff.manager), vote(waiting, staff.manager)
    with later(hours=3):
        vote(rejected, staff.finance, "reject")
        page = words(signed_in(admin).get("/overview"))
    assert "chain · 1. Manager 0 2 0" in page
    assert "chain · 2 1 0 1 3.0 h chain · 3 0 0 0 —" in page
