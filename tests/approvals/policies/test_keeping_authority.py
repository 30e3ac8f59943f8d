"""Nobody gains the right to approve by a side door, and nobody's one vote or time is wasted."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from approvals.inbox import staffing
from approvals.inbox.deadlines import fire_due
from approvals.inbox.delegations import delegate
from approvals.inbox.undo import undo
from approvals.models import Approval, Delegation, Switch
from approvals.policies.editing import save_policy
from tests.approvals.policies.conftest import CHAIN
from tests.approvals.policies.voting import deactivate, fresh, stand_in, vote
from tests.driving import later
from tests.pages import press, signed_in
from workflows.errors import Conflict, Forbidden

HOUR = {"due_in": 3600, "on_due": {"action": "reject"}}


def policy(name, **given):
    save_policy(name, {"workflow": "ask", **given})


def now(item):
    staffing.review(Approval.objects.pending())
    return Approval.objects.get(pk=item.pk)


@pytest.fixture
def separated(db):
    Switch.objects.create(name="separation_of_duties")


@pytest.mark.parametrize("cause", ["edit", "leaver"])
def test_a_rule_that_must_be_met_again_gets_its_time_again(staff, request_for, cause):
    policy("finance", groups=["finance"], **HOUR)
    policy("export", groups=["export"], additional=True)
    item = request_for().item
    vote(item, staff.finance)
    with later(hours=2):
        if cause == "edit":
            vote(item, staff.export, "edit", {"amount": 90})
        else:
            deactivate(staff.finance)
        fire_due()
        assert now(item).is_pending
    with later(minutes=181):
        fire_due()
    assert now(item).outcome.action == "reject"


def test_a_chain_that_starts_again_gets_its_time_again(staff, request_for):
    policy("chain", stages=CHAIN, **HOUR)
    item = request_for().item
    vote(item, staff.manager)
    with later(minutes=59):
        vote(item, staff.finance, "edit", {"amount": 90})
    with later(minutes=61):
        fire_due()
    assert now(item).is_pending


def test_a_vote_is_not_spent_on_a_rule_that_is_met(staff, request_for, make_user):
    both = make_user("both", "export", "cfo")
    policy("chain", stages=CHAIN)
    policy("export", groups=["export"], additional=True)
    item = request_for().item
    vote(item, staff.export)
    with pytest.raises(Conflict, match="not needed yet"):
        vote(item, both)
    for person in (staff.manager, staff.finance, both):
        vote(item, person)
    assert not now(item).is_pending


def test_someone_wanted_by_two_chains_is_told_how_to_count_for_both(staff, request_for):
    policy("large", stages=CHAIN, when=[{"field": "amount", "op": ">", "value": 1000}])
    policy("usual", stages=CHAIN[1:], order=2)
    item = request_for().item
    vote(item, staff.finance, "edit", {"amount": 9000})
    for person in (staff.cfo, staff.manager, staff.finance2):
        vote(item, person)
    with pytest.raises(Conflict, match="Withdraw your vote and agree again"):
        vote(item, staff.cfo)
    undo(fresh(staff.cfo), item.pk)
    assert not vote(item, staff.cfo).is_pending


def test_a_named_approver_who_leaves_the_group_cannot_approve(staff, request_for):
    policy("named", approver_field="boss", groups=["managers"])
    item = request_for(boss="manager").item
    staff.manager.groups.clear()
    with pytest.raises(Forbidden, match="no longer have the right"):
        vote(item, staff.manager)
    assert now(item).trouble == "nobody"


def test_an_item_with_a_mistyped_approver_can_be_routed_again(staff, request_for, admin):
    policy("named", approver_field="boss", groups=["managers"])
    item = request_for(boss="Manger").item
    assert now(item).trouble == "unrouted"
    assert staffing.route_again(admin, item.pk, ["managers"]).trouble == ""
    assert not vote(item, staff.manager).is_pending


@pytest.mark.usefixtures("separated")
def test_an_admin_cannot_route_an_item_to_themselves(staff, request_for, admin):
    admin.groups.add(Group.objects.get(name="finance"))
    policy("top", groups=["cfo"])
    item = request_for(requester=staff.cfo).item
    staffing.route_again(fresh(admin), item.pk, ["finance"])
    with pytest.raises(Forbidden, match="your own group"):
        vote(item, admin)
    assert not vote(item, staff.finance).is_pending


@pytest.mark.usefixtures("separated")
def test_an_admin_cannot_appoint_the_approver_of_their_own_run(staff, request_for, admin, outsider):
    policy("top", groups=["cfo"])
    own, others = request_for(requester=admin).item, request_for().item
    delegate(fresh(admin), "outsider", timezone.now(), timezone.now() + timedelta(1), "cfo")
    with pytest.raises(Forbidden, match="made you a deputy"):
        vote(own, outsider)
    assert not vote(others, outsider).is_pending


@pytest.mark.usefixtures("three_stages")
def test_a_person_can_withdraw_the_vote_that_their_deputy_gave(staff, request_for, outsider):
    stand_in(outsider, staff.manager)
    item = request_for().item
    vote(item, outsider)
    Delegation.objects.all().delete()
    client = signed_in(staff.manager)
    press(client, client.get(f"/inbox/{item.pk}"), "Withdraw my vote")
    waiting_for = [rule.name for rule in now(item).rules if rule.stage and rule.turn == "now"]
    assert (now(item).backers, waiting_for) == ([], ["Manager"])
