"""Policies, agreement, claims and comments through the API."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.inbox.claims import claim
from approvals.models import Approval, AuditEntry, Policy
from approvals.policies.editing import save_policy
from approvals.services import decide
from tests.api_client import Api
from tests.pages import asking

BIG = {
    "workflow": "ask",
    "node": None,
    "order": 10,
    "when": [{"field": "amount", "op": ">", "value": 50000}],
    "groups": ["finance"],
    "approvals_needed": 2,
    "allow_self": False,
    "priority": "high",
    "due_in": 3600,
    "on_due": {"escalate_to": ["leads"]},
    "kind": None,
}
RESULT = {"type": "tool_result", "name": "look_up", "args": {}, "result": "salary 900"}


@pytest.fixture
def refund(drive):
    def start(amount):
        request = {"title": "Refund?", "details": {"amount": amount}, "editable": ["amount"]}
        return f"/approvals/{drive('ask', request).item.pk}"

    return start


def test_a_policy_is_written_read_back_and_deleted_with_an_audit_entry_each_time(admin):
    api, stored = Api(admin), {"name": "大额 refunds", **BIG}
    stored |= {"additional": False, "approver_field": None, "stages": []}
    for method, body in [("PUT", BIG), ("GET", b""), ("PUT", stored | {"warnings": []})]:
        answer = (response := api.call(method, "/policies/大额 refunds", body)).json()
        assert bool(answer.pop("warnings", None)) == (method == "PUT")
        assert (response.status_code, answer) == (200, stored)
    assert api.get("/policies").json() == {"items": [stored], "count": 1}
    assert api.get("/policies?workflow=other").json()["count"] == 0
    assert api.call("DELETE", "/policies/大额 refunds").json() == stored
    for method in ("GET", "DELETE"):
        assert api.call(method, "/policies/大额 refunds").status_code == 404
    assert list(AuditEntry.objects.values_list("event", "actor", "route")) == [
        (f"policy.{event}", "admin", "api") for event in ("saved", "saved", "deleted")
    ]


def test_a_bad_policy_is_refused_with_the_place_of_the_fault(admin):
    api = Api(admin)
    for body, status, said in [
        (b"{", 400, "not valid JSON"),
        ([], 422, "JSON object"),
        ({}, 422, "workflow"),
        ({**BIG, "group": ["x"]}, 422, "group"),
        ({**BIG, "when": [{"field": "amount", "op": ">", "value": "lots"}]}, 422, "when.0"),
        ({**BIG, "on_due": {"action": "approve"}}, 422, "only reject"),
    ]:
        response = api.call("PUT", "/policies/big", body)
        assert (response.status_code, said in response.json()["detail"]) == (status, True), body
    assert api.get("/policies/a%00b").status_code == 404
    assert not Policy.objects.exists()


def test_an_approval_says_who_agreed_to_what_and_how_many_are_missing(refund, make_user):
    save_policy("big", BIG)
    one, two = (Api(make_user(name, "finance")) for name in ("finance", "finance2"))
    item, edit = refund(60000), {"action": "edit", "value": {"amount": 55000}}
    rule = {"policy": "big", "groups": ["finance"], "approvals_needed": 2, "allow_self": False}
    rule |= dict.fromkeys(["problem", "stage", "name", "approver"]) | {"turn": "now"}
    shown = one.get(item).json()
    assert shown["rules"] == [{**rule, "agreed": [], "missing": 2}]
    assert (shown["priority"], shown["overdue"], shown["proposal"]) == ("high", False, None)

    Approval.objects.update(due_at=timezone.now() - timedelta(1))
    assert one.get(item).json()["overdue"]
    shown = one.post(f"{item}/decisions", edit).json()
    assert shown["rules"] == [{**rule, "agreed": ["finance"], "missing": 1}]
    assert (shown["status"], shown["proposal"], shown["version"]) == ("pending", edit, 2)
    shown = two.post(f"{item}/decisions", {"action": "approve", "version": 2}).json()
    assert shown["rules"] == [
        {**rule, "agreed": ["finance", "finance2"], "missing": 0, "turn": "over"}
    ]

    rejected = two.post(f"{refund(70000)}/decisions", {"action": "reject"}).json()
    assert rejected["rules"] == [{**rule, "agreed": [], "missing": 0}]


def test_a_policy_that_cannot_be_applied_is_the_approvals_error(refund, admin):
    save_policy("big", BIG)
    assert "could not be applied" in Api(admin).get(refund("lots")).json()["error"]


def test_claims_assignments_and_comments(refund, reviewer, reviewer2):
    one, two, item = Api(reviewer), Api(reviewer2), refund(5)
    assert one.post(f"{item}/claim").json()["claimed_by"] == "reviewer"
    for route, body in [("claim", b""), ("release", b""), ("decisions", {"action": "approve"})]:
        assert two.post(f"{item}/{route}", body).status_code == 409
    assert two.post(f"{item}/claim", {"take_over": "yes"}).status_code == 422
    assert two.post(f"{item}/claim", {"take_over": True}).json()["claimed_by"] == "reviewer2"
    assert two.post(f"{item}/release").json()["claimed_by"] is None
    assert two.post(f"{item}/assign", {"to": "nobody"}).status_code == 422
    assert two.post(f"{item}/assign", {"to": "reviewer"}).json()["claimed_by"] == "reviewer"
    assert two.post(f"{item}/comments", {"text": " "}).status_code == 422
    comment = two.post(f"{item}/comments", {"text": "请看发票"}).json()
    assert (comment["by"], comment["text"]) == ("reviewer2", "请看发票")
    assert one.get(f"{item}/comments").json() == {"items": [comment], "count": 1}


def test_no_new_field_gives_away_a_hidden_result(drive, requester, admin):
    when = [{"field": "result", "op": ">", "value": 1}]
    save_policy("two", {"workflow": "under_test", "approvals_needed": 2, "when": when})
    item = f"/approvals/{drive(asking(RESULT), requester=requester).item.pk}"
    Api(admin).post(f"{item}/comments", {"text": "salary is private"})
    shown = Api(admin).post(f"{item}/decisions", {"action": "edit", "value": "salary 9xx"}).json()
    assert (shown["stage"], shown["proposal"]["value"]) == ("after_tool", "salary 9xx")
    assert "salary" in shown["error"]
    for route in (item, f"{item}/comments", "/approvals"):
        response = Api(requester).get(route)
        assert (response.status_code, "salary" in response.text) == (200, False)


def test_a_list_takes_as_many_queries_for_four_approvals_as_for_one(drive, make_user, requester):
    save_policy("two", {"workflow": "under_test", "approvals_needed": 2})
    api, counts = Api(requester), []
    api.get("/approvals")
    for number in range(4):
        item = drive(asking(RESULT), requester=requester).item
        voter, holder = (make_user(f"{role}-{number}", "Reviewers") for role in ("voter", "holder"))
        decide(item.pk, voter, "approve")
        claim(holder, item.pk)
        with CaptureQueriesContext(connection) as queries:
            last = api.get("/approvals").json()["items"][-1]
        assert last["rules"][0]["agreed"] == [voter.username]
        counts.append(len(queries))
    assert len(set(counts)) == 1, counts
