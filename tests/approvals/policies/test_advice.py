"""No policy is dead, or weaker than it looks, without a word."""

import pytest

from approvals.models import AuditEntry, Policy
from approvals.policies.editing import save_policy
from approvals.policies.overlap import can_hold, covers
from tests.api_client import Api


def when(*tests):
    return [dict(zip(("field", "op", "value"), each, strict=True)) for each in tests]


def above(amount):
    return when(("amount", ">", amount))


@pytest.fixture
def orders(drive):
    for amount, country in [(20000, "France"), (60000, "Peru"), (500000, "France")]:
        drive("order_risk", {"order_id": str(amount), "amount": amount, "country": country})


@pytest.fixture
def put(admin, staff, reviewer):
    def put(name="new", **policy):
        response = Api(admin).call("PUT", f"/policies/{name}", {"workflow": "order_risk", **policy})
        assert response.status_code == 200, response.json()
        return " ".join(response.json()["warnings"])

    return put


@pytest.mark.usefixtures("orders")
def test_each_fault_is_accepted_by_the_api_with_a_warning(put):
    assert put(when=above(50000), groups=["finance"], due_in=5, on_due={"action": "reject"}) == ""
    for policy, said in [
        ({"when": when(("country", "=", "France"))}, "Did you mean “details.country”?"),
        ({"when": when(("colour", "=", "red"))}, "No item so far has the field “colour”"),
        ({"when": when(("details.country", "=", "FRANCE"))}, "matches none of the 3 items"),
        ({"when": when(("details.country", ">", 5))}, "3 items have a value that it cannot test"),
        (
            {"when": when(("amount", "<", 5000))},
            "above 10000 are held for review, so it would never",
        ),
        ({"when": above(5000)}, "It will not see smaller ones"),
        ({"when": above(70000) + when(("amount", "<", 60000))}, "can never all hold"),
        ({"due_in": 5, "on_due": {"action": "Approve"}}, "“Approve” is not offered"),
        ({"due_in": 5, "on_due": {"action": "approve"}}, "nobody looks at in time"),
        ({"due_in": 5, "on_due": {"escalate_to": ["Reviewers"]}}, "can already decide"),
        ({"groups": ["Finance"]}, "“Finance” is a new group"),
        ({"groups": ["cfo"], "approvals_needed": 2}, "where there are only 1"),
        ({"stages": [{"groups": ["cfo"]}] * 2}, "where there are only 1"),
        ({"stages": [{"groups": ["cfo"]}], "groups": ["finance"]}, "are not used"),
        ({"approver_field": "boss"}, "No item so far has the field “boss”"),
        ({"groups": ["Policy managers"]}, "who edit policies decide items"),
        ({"node": "review"}, "No node “review”"),
    ]:
        assert said in put(**policy), policy


def test_the_code_shows_fields_and_actions_before_there_is_any_item(put):
    assert put(when=above(50000) + when(("details.country", "=", "Peru"))) == ""
    assert "Did you mean “details.country”" in put(when=when(("country", "=", "Peru")))
    assert "is not offered" in put(due_in=5, on_due={"action": "deny"})


def test_policies_that_compete_are_pointed_out(put):
    put("b", when=above(400000), groups=["finance"], approvals_needed=2, order=5)
    assert "Only their names make “a” win" in put("a", when=above(50000), order=5)
    assert "takes all the items of “b”" in put("a", when=above(50000), order=1)
    assert "“b” comes first and takes all" in put("a", when=above(450000), order=9)
    assert "which needs fewer people" in put("a", when=when(("currency", "=", "EUR")), order=1)
    assert put("a", when=when(("amount", "<", 400000)), order=5) == ""
    assert put("a", when=above(50000), order=5, additional=True) == ""


@pytest.mark.parametrize(
    ("wider", "narrower", "is_covered"),
    [
        (above(5), when(("amount", ">=", "5.0000000001")), True),
        (above(5), when(("amount", ">=", 5)), False),
        (when(("to", "in", ["a", "b"])), when(("to", "=", "a")), True),
        (when(("to", "in", ["a", "b"])), when(("to", "!=", "c")), False),
        (when(("to", "!=", "c")), above(5), False),
        ([], above(1e300), True),
    ],
)
def test_what_follows_from_conditions_alone(wider, narrower, is_covered):
    assert can_hold(narrower)
    assert covers(wider, narrower) == is_covered


@pytest.mark.usefixtures("orders")
def test_a_rehearsal_counts_what_would_change_and_changes_nothing(admin, staff):
    save_policy(
        "french",
        {
            "workflow": "order_risk",
            "when": when(("details.country", "=", "France")),
            "groups": ["export"],
            "order": 9,
        },
    )
    policy, entries = (
        {"workflow": "order_risk", "when": above(50000), "groups": ["finance"]},
        AuditEntry.objects.count(),
    )
    found = Api(admin).post("/policies/rehearsal", {"name": "large", "policy": policy}).json()
    assert [found[each] for each in ("items", "matched", "changed", "shadows")] == [
        3,
        2,
        2,
        {"french": 1},
    ]
    assert [tuple(each.values()) for each in found["workload"]] == [
        ("Reviewers", 1, 0),
        ("export", 2, 1),
        ("finance", 0, 2),
    ]
    assert (Policy.objects.count(), AuditEntry.objects.count()) == (1, entries)


def test_a_policy_may_still_be_called_rehearsal(put, admin):
    put("rehearsal")
    assert [
        Api(admin).call(each, "/policies/rehearsal").status_code
        for each in ("GET", "DELETE", "GET")
    ] == [200, 200, 404]


def test_people_who_cannot_meet_it_or_can_do_so_too_easily_are_pointed_out(put, orders):
    cfo, finance = {"groups": ["cfo"]}, {"groups": ["finance"]}
    escalating = finance | {"due_in": 60, "on_due": {"escalate_to": ["cfo"]}}
    for policy, said in [
        ({"groups": ["Reviewers", "cfo"]}, "with nobody from cfo"),
        ({"stages": [cfo, finance, cfo]}, "2 different people from cfo"),
        ({"stages": [escalating, cfo]}, "would be left short"),
        ({"approver_field": "details.country"}, "can name any account"),
        ({"approver_field": "details.country", **cfo}, "does “details.country” name an account"),
    ]:
        assert said in put(**policy), policy
    assert put(**cfo) == ""
    assert "2 different people from cfo" in put("also", additional=True, **cfo)


def test_a_policy_that_lets_items_past_another_ones_group_is_pointed_out(put, orders):
    put("large", when=above(50000), groups=["cfo"], order=2)
    abroad = when(("details.country", "=", "Peru"))
    assert "nobody from cfo has to agree" in put(when=abroad, groups=["export"], order=1)
    assert put(when=above(400000), groups=["finance"], order=1) == ""
