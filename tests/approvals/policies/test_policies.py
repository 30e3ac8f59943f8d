"""Routing, agreement, claims and deadlines, through the services and real graphs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from unittest import mock

import pytest
from django.db import connection
from django.utils import timezone
from langgraph.types import interrupt

from approvals.inbox import bulk, claims, discussion, quorum
from approvals.inbox.deadlines import fire_due
from approvals.inbox.people import still_needed
from approvals.models import Approval, AuditEntry, Priority
from approvals.policies.conditions import CannotCompare, all_hold
from approvals.policies.editing import delete_policy, describe, save_policy
from approvals.services import decide
from tests.driving import chain
from workflows.errors import Conflict, Forbidden, Invalid, NotFound, Refused


def above(amount, field="amount"):
    return [{"field": field, "op": ">", "value": amount}]


def policy(name="big", workflow="ask", **fields):
    return save_policy(name, {"workflow": workflow, **fields})


def two_from_finance(workflow="ask", **more):
    return policy(
        "big", workflow, when=above(50000), groups=["finance"], approvals_needed=2, **more
    )


@pytest.fixture
def finance(make_user):
    return [make_user(f"finance-{number}", "finance") for number in range(3)]


@pytest.fixture
def refund(drive):
    def start(amount, **options):
        request = {"title": "Refund?", "details": {"amount": amount}, "editable": ["amount"]}
        return drive("ask", request, **options)

    return start


@pytest.fixture
def asking(drive):
    return lambda payload: drive(chain(("ask", lambda state: {"log": [interrupt(payload)]})))


def sees(user, item):
    return Approval.objects.visible_to(user).filter(pk=item.pk).exists()


def events(item):
    return [e.event.partition(".")[2] for e in AuditEntry.objects.filter(approval_id=item.pk)]


def later(seconds):
    return mock.patch(
        "django.utils.timezone.now", return_value=timezone.now() + timedelta(0, seconds)
    )


def race(*calls):
    """Each call's result or refusal."""
    start = threading.Barrier(len(calls), timeout=30)

    def run(call):
        start.wait()
        try:
            return call()
        except Refused as refusal:
            return refusal
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


@pytest.mark.parametrize(
    ("found", "op", "wanted", "verdict"),
    [
        ("50000.000000000000001", ">", 50000, True),
        ("9", ">", "50000", False),
        (0.3, "<=", "0.3", True),
        ("1e5", ">=", 100000, True),
        ("50000.00", "=", 50000, True),
        ("007", "=", "7", False),
        ("GB", "in", ["CN", "GB"], True),
        ("5", "in", ["x", 5], True),
        ("GB", "!=", "CN", True),
        (None, "=", None, True),
        (None, "!=", 5, True),
        *((bad, ">", 5, None) for bad in ("lots", "50,000", "NaN", None, True, [9], {})),
        (1, "=", True, None),
        ("five", "!=", 5, None),
    ],
)
def test_conditions_compare_exactly_or_not_at_all(found, op, wanted, verdict):
    condition, subject = {"field": "a.0.b", "op": op, "value": wanted}, [{}, {"a": [{"b": found}]}]
    if verdict is None:
        with pytest.raises(CannotCompare):
            all_hold([condition], subject)
    else:
        assert all_hold([condition], subject) is verdict
    assert not all_hold([condition, {"field": "missing", "op": "!=", "value": 1}], subject)


@pytest.mark.parametrize(
    "fields",
    [
        {"workflow": ""},
        {"typo": 1},
        {"groups": []},
        {"approvals_needed": 0},
        {"approvals_needed": True},
        {"when": above("lots")},
        {"when": [{"field": "a", "op": "in", "value": 1}]},
        {"when": [{"field": "a", "op": "~", "value": 1}]},
        {"on_due": {"action": "reject"}},
        {"due_in": 1, "on_due": {}},
        {"due_in": 1, "approvals_needed": 2, "on_due": {"action": "approve"}},
        {"kind": "ask"},
    ],
    ids=str,
)
def test_a_senseless_policy_is_refused(db, fields):
    with pytest.raises(Invalid):
        policy(**fields)


def test_a_policy_reads_back_and_can_be_saved_as_read(db):
    saved = describe(two_from_finance(due_in=60, on_due={"escalate_to": ["leads"]}))
    assert describe(save_policy("big", saved)) == saved
    assert (saved["groups"], saved["allow_self"], saved["due_in"]) == (["finance"], False, 60)


def test_the_first_match_routes_the_item_and_is_frozen(refund, reviewer, finance):
    policy("other node", node="elsewhere", order=-1, groups=["nobody"])
    two_from_finance(priority="high")
    policy("later", when=above(10), order=5, groups=["nobody"])
    small, big = refund(5).item, refund("50000.01").item
    delete_policy("big")
    assert [sees(user, big) for user in (reviewer, finance[0])] == [False, True]
    assert [sees(user, small) for user in (reviewer, finance[0])] == [True, False]
    assert (list(Approval.objects.inbox()), big.priority) == ([big, small], Priority.HIGH)
    assert decide(big.pk, finance[0], "approve").is_pending


def test_a_value_that_cannot_be_compared_goes_to_admins(refund, reviewer, finance, admin):
    policy(when=above(50000), groups=["finance"], due_in=1, on_due={"action": "approve"})
    item = refund("lots").item
    assert not any(sees(user, item) for user in (reviewer, finance[0]))
    assert '“amount” is "lots"' in item.rules[0].problem
    with later(5):
        fire_due()
    assert decide(item.pk, admin, "approve").status == "decided"


def test_a_policy_can_say_how_to_read_a_payload(asking):
    policy(workflow="under_test", kind="gate")
    assert asking("Go?").decide("reject").state["log"] == [False]


def test_two_different_people_must_agree(refund, finance, admin):
    two_from_finance()
    run = refund(60000)
    item = decide(run.item.pk, admin, "approve")
    with pytest.raises(Conflict, match="already agreed"):
        decide(item.pk, admin, "approve")
    assert [(each.agreed, each.missing) for each in quorum.standings(item)] == [(["admin"], 1)]
    assert (run.status, set(still_needed(item))) == ("waiting", set(finance))
    decide(item.pk, finance[0], "approve")
    assert run.work().state["approved"] is True
    assert events(item) == ["created", "voted", "voted", "decided", "consumed"]


@pytest.mark.parametrize("rejecter", [0, 1])
def test_a_rejection_settles_at_once(refund, finance, rejecter):
    two_from_finance()
    run = refund(60000)
    item = decide(run.item.pk, finance[0], "approve")
    decide(item.pk, finance[rejecter], "reject")
    assert run.work().state["approved"] is False


def test_nobody_approves_their_own_run(refund, admin):
    policy()
    run = refund(1, requester=admin)
    for answer in [("approve",), ("edit", {"amount": 2})]:
        with pytest.raises(Forbidden, match="someone else"):
            run.decide(*answer)
    assert run.decide("reject").state["approved"] is False


def test_a_vote_stops_counting_when_its_voter_loses_access(refund, finance):
    two_from_finance()
    item = decide(refund(60000).item.pk, finance[0], "approve")
    finance[0].groups.clear()
    assert decide(item.pk, finance[1], "approve").is_pending


def test_an_edit_replaces_the_proposal_and_old_forms_cannot_approve_it(refund, finance):
    two_from_finance()
    run = refund(60000)
    item = decide(run.item.pk, finance[0], "approve")
    assert decide(item.pk, finance[1], "edit", {"amount": 70000}).version == 2
    with pytest.raises(Conflict, match="has changed"):
        decide(item.pk, finance[2], "approve", version=1)
    decide(item.pk, finance[0], "approve", version=2)
    assert run.work().state["details"] == {"amount": 70000}


def test_an_edit_cannot_slip_through_under_the_small_rule(refund, reviewer, finance):
    two_from_finance()
    run = refund(100)
    item = decide(run.item.pk, reviewer, "edit", {"amount": 90000})
    assert (item.is_pending, item.version, item.amount) == (True, 2, "90000")
    assert decide(item.pk, finance[0], "approve", version=2).is_pending
    decide(item.pk, finance[1], "edit", {"amount": 90000}, version=2)
    assert run.work().state["details"] == {"amount": 90000}


def call(amount):
    return {"name": "pay", "args": {"amount": amount}}


def batch(*amounts):
    config = {"action_name": "pay", "allowed_decisions": ["approve", "edit", "reject"]}
    return {"action_requests": [call(each) for each in amounts], "review_configs": [config]}


INBOX = {"action_request": {"action": "pay", "args": {"amount": 1}}, "config": {"allow_edit": True}}


@pytest.mark.parametrize("field", ["amount", "args.amount"])
@pytest.mark.parametrize(
    ("payload", "answer"),
    [
        ({"tool_call": call(1)}, ("edit", {"amount": 90000})),
        ({"type": "tool_approval", **call(1)}, ("edit", {"amount": 90000})),
        ([INBOX], ("edit", {"amount": 90000})),
        (
            batch(1, 2),
            ("submit", [{"type": "approve"}, {"type": "edit", "edited_action": call(90000)}]),
        ),
    ],
    ids=["tool_call", "tool_approval", "agent_inbox", "tool_batch"],
)
def test_every_kind_of_edit_is_matched_again(asking, reviewer, payload, answer, field):
    policy(workflow="under_test", when=above(50000, field), groups=["finance"])
    item = decide(asking(payload).item.pk, reviewer, *answer)
    assert (item.is_pending, [rule.policy for rule in item.rules]) == (True, [None, "big"])


def test_each_call_of_a_batch_adds_its_policy(asking, reviewer, finance):
    two_from_finance("under_test")
    policy("small", "under_test", order=1)
    item = asking(batch(1, 60000)).item
    assert all(decide(item.pk, user, "approve").is_pending for user in finance)
    assert not decide(item.pk, reviewer, "approve").is_pending


def test_a_call_that_one_person_rejected_stays_rejected(asking, finance):
    two_from_finance("under_test")
    run, no, yes = asking(batch(60000, 60001)), {"type": "reject"}, {"type": "approve"}
    item = decide(run.item.pk, finance[0], "submit", [no, yes])
    decide(item.pk, finance[1], "submit", [yes, yes], version=2)
    assert run.work().state["log"] == [{"decisions": [no, yes]}]


def test_an_option_named_approve_is_only_ever_itself(asking, finance):
    policy(workflow="under_test", groups=["finance"], approvals_needed=2)
    run = asking({"options": ["approve", "revise"]})
    item = decide(run.item.pk, finance[0], "revise", "Shorter.")
    assert decide(item.pk, finance[1], "approve", version=item.version).is_pending


def test_racing_approvers_settle_the_item_once(refund, finance):
    two_from_finance()
    item = refund(60000).item
    results = race(*(lambda user=user: decide(item.pk, user, "approve") for user in finance))
    assert sum(isinstance(each, Conflict) for each in results) == 1
    assert events(item) == ["created", "voted", "voted", "decided"]


def test_an_approval_racing_an_edit_never_backs_it(refund, finance):
    two_from_finance()
    for _ in range(5):
        run = refund(60000)
        item = decide(run.item.pk, finance[0], "approve")
        results = race(
            lambda item=item: decide(item.pk, finance[1], "approve"),
            lambda item=item: decide(item.pk, finance[2], "edit", {"amount": 99999}),
        )
        assert sum(isinstance(each, Conflict) for each in results) == 1
        assert run.work().status == "waiting" or run.state["details"] == {"amount": 60000}


def test_a_decision_racing_its_deadline_gives_one_outcome(refund, reviewer):
    policy(due_in=0.001, on_due={"action": "reject"})
    for _ in range(5):
        run = refund(1)
        item = run.item
        human, *_ = race(lambda item=item: decide(item.pk, reviewer, "approve"), fire_due, fire_due)
        assert item.decisions.count() == 1
        assert run.work().state["approved"] is not isinstance(human, Conflict)


def test_a_reminder_and_then_an_escalation_each_fire_once(refund, make_user):
    lead = make_user("lead", "leads")
    policy(due_in=1000, on_due={"escalate_to": ["leads"]})
    item = refund(1).item
    for seconds, seen in [(1, []), (800, ["reminded"]), (1100, ["reminded", "escalated"])]:
        assert not sees(lead, item)
        with later(seconds):
            race(fire_due, fire_due, fire_due)
        assert events(item) == ["created", *seen]
    assert decide(item.pk, lead, "approve").status == "decided"


@pytest.mark.parametrize(
    ("payload", "received"),
    [
        ({"type": "approval_required", "order_id": "A", "amount": 1}, "No answer in time"),
        ({"action_details": "Wipe"}, False),
    ],
)
def test_a_default_action_is_the_systems_decision(asking, payload, received):
    policy(
        workflow="under_test", due_in=60, on_due={"action": "reject", "value": "No answer in time"}
    )
    run = asking(payload)
    item = run.item
    with later(10**6):
        fire_due()
    assert run.work().state["log"] == [received]
    assert list(item.decisions.values_list("by", "route")) == [("", "system")]


def test_a_default_action_that_is_not_offered_leaves_the_item_overdue(asking):
    policy(workflow="under_test", due_in=60, on_due={"action": "reject"})
    run = asking("Anything?")
    with later(100):
        fire_due()
        fire_due()
        assert run.item.is_overdue
    assert events(run.item) == ["created", "overdue", "reminded"]


def test_a_deadline_never_approves_an_edit_that_needs_more_people(refund, reviewer):
    two_from_finance(order=-1)
    policy("small", due_in=60, on_due={"action": "approve"})
    run = refund(100)
    decide(run.item.pk, reviewer, "edit", {"amount": 90000})
    with later(100):
        fire_due()
    assert run.status == "waiting"


def test_a_claim_must_be_taken_over_or_lapse(refund, reviewer, reviewer2):
    first, second = refund(1).item, refund(2).item
    assert [claims.take_next(reviewer) for _ in range(3)] == [first, second, None]
    for refused in (claims.claim, claims.release, lambda u, key: decide(key, u, "approve")):
        with pytest.raises(Conflict, match="reviewer has claimed"):
            refused(reviewer2, first.pk)
    claims.claim(reviewer2, first.pk, take_over=True)
    decide(first.pk, reviewer2, "approve")
    with later(1000):
        fire_due()
    assert events(second) == ["created", "claimed", "lapsed"]
    assert claims.take_next(reviewer2) == second


def test_people_taking_the_next_item_at_once_get_different_ones(refund, make_user):
    items = {refund(amount).item for amount in range(4)}
    people = [make_user(f"reviewer-{number}", "Reviewers") for number in range(4)]
    assert set(race(*(lambda user=user: claims.take_next(user) for user in people))) == items


def test_an_item_is_assigned_only_to_someone_who_can_move_it_on(refund, finance, reviewer):
    two_from_finance()
    item = decide(refund(60000, requester=finance[2]).item.pk, finance[0], "approve")
    for name in ("reviewer", "finance-0", "finance-2", "nobody"):
        with pytest.raises(Invalid):
            claims.assign(finance[0], item.pk, name)
    assert claims.assign(finance[0], item.pk, "finance-1").holder == finance[1]
    with pytest.raises(NotFound):
        discussion.add_comment(reviewer, item.pk, "Hello")


def test_bulk_actions_report_on_each_item(refund, asking, reviewer, reviewer2):
    items = [refund("0.1").item, refund("0.2").item, asking("Open?").item, refund(9).item]
    unshown = refund(4).item
    claims.claim(reviewer2, items[3].pk)
    assert bulk.totals(items[:3]) == {"": Decimal("0.3")}
    reports = bulk.decide_all(reviewer, {item.pk: 1 for item in items}, "approve")
    assert [bool(report.error) for report in reports] == [False, False, True, True]
    assert set(Approval.objects.pending()) == {*items[2:], unshown}


def test_search_ignores_case_and_width(asking):
    item = asking({"question": "Straße?", "note": "退款给 ＡＢＣ 100%"}).item
    assert list(Approval.objects.matching("STRASSE 退款 abc")) == [item]
    assert not Approval.objects.matching("a_c").exists()


MONEY = {"amount": "90000", "currency": "CNY"}


@pytest.mark.parametrize(
    "payload",
    [
        {"type": "approval_required", "order_id": "A1", **MONEY},
        {"question": "Pay?", "action_details": MONEY},
        {"type": "tool_confirmation", "tool": "pay", "params": MONEY},
        {"type": "tool_approval", "name": "pay", "args": MONEY},
        {"question": "Pay?", "tool_call": {"name": "pay", "args": MONEY}},
    ],
)
def test_a_policy_on_the_amount_sees_the_one_that_the_inbox_shows(drive, payload):
    two_from_finance("under_test")
    drive(chain(("pay", lambda state: {"log": [interrupt(payload)]})))
    item = Approval.objects.get()
    assert (item.amount, [rule.policy for rule in item.rules]) == ("90000", ["big"])
