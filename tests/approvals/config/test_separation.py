"""The desk-wide switch, and the changes that it makes wait."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Approval, AuditEntry, NodeForm, Policy
from approvals.policies import separation
from approvals.policies.editing import save_policy
from tests.api_client import ORDER, Api
from tests.approvals.policies.voting import inbox_of, vote
from tests.pages import press, signed_in, words
from workflows.errors import Forbidden, Refused
from workflows.models import Run

ONE = {"workflow": "order_risk", "groups": ["finance"]}


@pytest.fixture
def leads(make_user, admin):
    leads = [make_user(name, "Policy managers") for name in ("lead", "lead2")]
    client = signed_in(admin)
    press(client, client.get("/policies"), "Switch it on")
    assert AuditEntry.objects.get(event="separation.on").actor == "admin"
    return leads


def waiting(response, work):
    assert response.status_code == 202, response.json()
    work()
    return Approval.objects.get(run=response.json()["run"])


def test_it_needs_two_managers(admin):
    assert Api(admin).call("PUT", "/separation-of-duties", {"on": True}).status_code == 409


@pytest.mark.usefixtures("leads")
def test_nobody_approves_their_own_run_and_admins_keep_to_their_groups(make_user, admin, drive):
    own = make_user("own", "Reviewers", "Requesters")
    item = drive("order_risk", ORDER, requester=own).item
    for person in (own, admin):
        with pytest.raises(Forbidden):
            vote(item, person)
    now = timezone.now()
    lent = {"for": "own", "to": "admin", "starts_at": str(now), "ends_at": str(now + timedelta(1))}
    assert Api(admin).post("/delegations", lent).status_code == 403
    assert not vote(item, make_user("inside", "Reviewers", admin=True)).is_pending


def test_a_change_waits_for_a_second_manager_who_sees_a_diff(leads, admin, reviewer, work):
    save_policy("large", ONE | {"approvals_needed": 2})
    for _twice in range(2):
        item = waiting(Api(leads[0]).call("PUT", "/policies/large", ONE), work)
    assert (Policy.objects.get().approvals_needed, inbox_of(leads[1]), inbox_of(reviewer)) == (
        2,
        [item],
        [],
    )
    page = words(signed_in(leads[1]).get(f"/inbox/{item.pk}"))
    assert "Change: Policy “large”" in page
    assert "Approvals needed 2 1" in page
    for person in (leads[0], admin):
        with pytest.raises(Forbidden):
            vote(item, person)
    vote(item, leads[1])
    work()
    assert Policy.objects.get().approvals_needed == 1
    applied = AuditEntry.objects.get(event="change.applied")
    assert (applied.actor, applied.data["approved_by"]) == ("lead", ["lead2"])


def test_forms_reasons_deletions_and_the_switch_itself_wait_too(leads, admin, work):
    save_policy("large", ONE)
    api = Api(admin)
    for call, is_done in [
        (("PUT", "/forms/f", {"workflow": "w", "schema": {}}), NodeForm.objects.exists),
        (
            ("PUT", "/reasons/w", {"reasons": ["Fraud"]}),
            lambda: api.get("/reasons/w").json()["reasons"],
        ),
        (("DELETE", "/policies/large"), lambda: not Policy.objects.exists()),
        (("PUT", "/separation-of-duties", {"on": False}), lambda: not separation.is_on()),
    ]:
        for action in ("reject", "approve"):
            assert not is_done()
            vote(waiting(api.call(*call), work), leads[0], action)
            work()
        assert is_done()


def test_a_diff_that_is_no_longer_true_is_not_applied(leads, work):
    api = Api(leads[0])
    items = [waiting(api.call("PUT", "/policies/p", ONE | {"order": n}), work) for n in (1, 2)]
    for item, said in zip(items, ("“finance” is a new group", "would apply nothing"), strict=True):
        assert said in words(signed_in(leads[1]).get(f"/inbox/{item.pk}"))
        vote(item, leads[1])
        work()
    assert Policy.objects.get().order == 1
    assert "has changed since" in Run.objects.get(pk=items[1].run_id).state["result"]


def test_nobody_can_start_or_route_such_a_change_themselves(leads, admin, make_user, work):
    assert Api(admin).post("/runs", {"workflow": "hitl_change", "input": {}}).status_code == 422
    save_policy("mine", {"workflow": "hitl_change", "groups": ["friends"]})
    item = waiting(Api(leads[0]).call("PUT", "/policies/p", ONE), work)
    with pytest.raises(Refused):
        vote(item, make_user("friend", "friends"))
