"""Deputies, leavers, items that nobody can decide, and snoozing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.inbox import claims, staffing
from approvals.inbox.deadlines import fire_due
from approvals.inbox.snoozing import snooze
from approvals.models import Approval, AuditEntry, Delegation
from approvals.policies.editing import save_policy
from tests.api_client import Api
from tests.approvals.policies.voting import deactivate, fresh, inbox_of, stand_in, vote
from tests.driving import later
from tests.pages import press, signed_in, words
from workflows.errors import Conflict, Forbidden, NotFound

TWO = {"workflow": "ask", "groups": ["finance"], "approvals_needed": 2}


@pytest.mark.usefixtures("three_stages")
def test_a_deputy_votes_on_their_dates_and_the_vote_says_for_whom(staff, outsider, request_for):
    item, lent = request_for().item, stand_in(outsider, staff.manager)
    with later(days=2), pytest.raises(NotFound):
        vote(item, outsider)
    assert "You answer as deputy for manager" in words(signed_in(outsider).get(f"/inbox/{item.pk}"))
    vote(item, outsider)
    Delegation.objects.all().delete()
    assert "outsider as deputy for manager" in words(
        signed_in(staff.finance).get(f"/inbox/{item.pk}")
    )
    [given] = Api(staff.finance).get(f"/approvals/{item.pk}").json()["decisions"]
    assert (given["by"], given["for"], given["counted"][0]["group"]) == (
        "outsider",
        "manager",
        "managers",
    )
    assert AuditEntry.objects.get(event="approval.voted").data["delegation"] == lent.pk


@pytest.mark.parametrize("first", ["deputy", "person"])
def test_a_deputy_and_their_person_are_one(staff, outsider, request_for, first):
    save_policy("two", TWO)
    stand_in(outsider, staff.finance)
    one, other = (outsider, staff.finance)[:: 1 if first == "deputy" else -1]
    vote(item := request_for().item, one)
    with pytest.raises(Conflict, match="Someone else must agree"):
        vote(item, other)
    assert not vote(item, staff.finance2).is_pending


def test_a_deputy_for_two_has_one_vote(staff, outsider, request_for):
    save_policy("two", TWO)
    stand_in(outsider, staff.finance), stand_in(outsider, staff.finance2)
    vote(item := request_for().item, outsider)
    with pytest.raises(Conflict, match="already agreed"):
        vote(item, outsider)


@pytest.mark.parametrize("own", ["deputy", "person"])
def test_no_delegation_lets_a_request_be_approved_by_its_own_side(
    staff, outsider, request_for, own
):
    save_policy("one", {"workflow": "ask", "groups": ["finance"], "allow_self": True})
    stand_in(outsider, staff.finance)
    item = request_for(requester=outsider if own == "deputy" else staff.finance).item
    with pytest.raises(Forbidden, match="someone else must approve"):
        vote(item, outsider)


def test_a_deputy_gets_no_other_right_and_cannot_pass_it_on(
    make_user, admin, outsider, request_for
):
    person, third = (
        make_user("lead", "Reviewers", "Auditors", "Policy managers"),
        make_user("third"),
    )
    stand_in(outsider, person), stand_in(third, outsider), stand_in(third, admin)
    item = request_for().item
    assert (inbox_of(outsider), inbox_of(third)) == ([item], [])
    assert Api(outsider).get("/policies").status_code == 403


def test_a_deputy_is_named_and_withdrawn_on_the_page(reviewer, outsider):
    client, day = signed_in(reviewer), timezone.localdate() + timedelta(3)
    page = client.get("/deputies")
    assert "no active account" in words(
        press(client, page, "Name the deputy", {"to": "x", "last_day": day})
    )
    for _twice in range(2):
        page = press(client, page, "Name the deputy", {"to": "outsider", "last_day": day})
    assert timezone.localdate(Delegation.objects.get().ends_at) == day
    press(client, page, "End it")
    assert not Delegation.objects.exists()


@pytest.mark.usefixtures("three_stages")
@pytest.mark.parametrize(
    ("leave", "said"),
    [
        (deactivate, "the account was deactivated"),
        (lambda user: user.groups.remove(user.groups.get()), "lost the right"),
        (lambda user: user.delete(), "the account was deleted"),
    ],
)
def test_a_leavers_vote_lapses_and_their_stage_is_asked_again(staff, request_for, leave, said):
    item = request_for().item
    vote(item, staff.manager), vote(item, staff.finance)
    leave(staff.manager)
    assert (inbox_of(staff.manager2), inbox_of(staff.cfo)) == ([item], [])
    assert said in words(signed_in(staff.manager2).get(f"/inbox/{item.pk}"))
    vote(item, staff.manager2)
    assert not vote(item, staff.cfo).is_pending


def test_deactivating_someone_releases_their_claims(reviewer, request_for):
    claims.claim(reviewer, request_for().item.pk)
    deactivate(reviewer)
    assert Approval.objects.get().claimed_by is None
    assert AuditEntry.objects.get(event="approval.lapsed").data["holder"] == "reviewer"


@pytest.mark.usefixtures("three_stages")
def test_an_item_that_nobody_can_decide_needs_attention_and_is_routed_again(
    staff, admin, request_for
):
    item, client = request_for().item, signed_in(admin)
    staffing.watch()
    assert "Nothing needs attention" in words(client.get("/runs?status=attention"))
    assert (
        Api(admin).post(f"/approvals/{item.pk}/route-again", {"groups": ["export"]}).status_code
        == 409
    )
    deactivate(staff.cfo)
    staffing.watch()
    assert "Refund? Too few people" in words(client.get("/runs?status=attention"))
    press(client, client.get(f"/inbox/{item.pk}/route-again"), "Add the group", {"group": "export"})
    item = Approval.objects.get()
    assert (item.trouble, [r.deciders for r in item.rules]) == (
        "",
        [["managers"], ["finance"], ["cfo", "export"]],
    )


def test_a_failed_default_action_needs_attention(staff, admin, request_for):
    save_policy("one", {"workflow": "ask", "due_in": 5, "on_due": {"action": "Approve"}})
    item = request_for().item
    with later(seconds=6):
        fire_due()
    assert Api(admin).get(f"/approvals/{item.pk}").json()["trouble"] == "default_failed"
    save_policy("one", {"workflow": "ask", "groups": ["cfo"]})
    again = Api(admin).post(f"/approvals/{item.pk}/route-again", {}).json()
    assert (again["trouble"], again["overdue"], inbox_of(staff.cfo)) == (None, False, [item])


def test_a_snoozed_item_leaves_one_persons_inbox_until_its_time(reviewer, reviewer2, request_for):
    item, client = request_for().item, signed_in(reviewer)
    claims.claim(reviewer, item.pk)
    press(client, client.get(f"/inbox/{item.pk}"), "Snooze")
    assert (
        inbox_of(reviewer),
        inbox_of(reviewer, "snoozed"),
        inbox_of(reviewer2, "unclaimed"),
    ) == ([], [item], [item])
    assert claims.take_next(fresh(reviewer)) is None
    with later(minutes=61):
        assert inbox_of(reviewer) == [item]
    press(client, client.get(f"/inbox/{item.pk}"), "Wake")
    assert inbox_of(reviewer) == [item]


def test_a_snooze_ends_in_time_for_the_deadline(reviewer, request_for):
    save_policy("soon", {"workflow": "ask", "due_in": 3600})
    item = request_for().item
    assert snooze(reviewer, item.pk, timezone.now() + timedelta(1)) == item.due_at - timedelta(
        minutes=15
    )
