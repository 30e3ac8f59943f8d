import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from approvals.models import Decision
from approvals.questions import NOTHING
from approvals.services import decide
from workflows.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from workflows.runs.control import cancel_run


@pytest.fixture
def run(drive, requester):
    return drive("order_risk", {"order_id": "A", "amount": 50000}, requester=requester)


def test_of_twenty_simultaneous_submissions_one_wins(run, make_user):
    item, start = run.item, threading.Barrier(20, timeout=30)
    people = [make_user(f"reviewer-{number}", "Reviewers") for number in range(20)]

    def submit(number):
        answer = ("approve",) if number % 2 else ("reject", "No.")
        start.wait()
        try:
            decide(item.pk, people[number], *answer)
        except Conflict as error:
            return str(error)
        finally:
            connection.close()

    connection.close()
    with ThreadPoolExecutor(20) as threads:
        replies = list(threads.map(submit, range(20)))
    won = Decision.objects.get()
    assert replies.count(None) == 1
    assert set(replies) == {None, f"Already decided by {won.by}: {won.action}."}
    assert run.work().state["approved"] is (won.action == "approve")


def test_a_repeated_submission_changes_nothing(run, reviewer):
    item = run.item
    decide(item.pk, reviewer, "approve")
    assert run.status == "queued"
    with pytest.raises(Conflict, match="Already decided by reviewer: approve"):
        decide(item.pk, reviewer, "approve")
    assert Decision.objects.count() == 1


def test_a_cancelled_runs_item_cannot_be_decided(run, reviewer):
    item = run.item
    cancel_run(run.id)
    with pytest.raises(Conflict, match="cancelled"):
        decide(item.pk, reviewer, "approve")


@pytest.mark.parametrize(
    ("who", "refusal"), [("requester", Forbidden), ("auditor", Forbidden), ("outsider", NotFound)]
)
def test_only_reviewers_and_admins_decide(run, request, who, refusal):
    with pytest.raises(refusal):
        decide(run.item.pk, request.getfixturevalue(who), "approve")
    assert run.status == "waiting"


@pytest.mark.parametrize(
    ("action", "value"),
    [
        ("edit", NOTHING),
        ("Approve", NOTHING),
        ("approve", {"amount": 1}),
        ("reject", NOTHING),
        ("reject", None),
        ("reject", 5),
        ("reject", " \n"),
        ("reject", "\ud800"),
        *(
            ("reject", word)
            for word in ("approve", " APPROVE\n", "ap prove", "ａｐｐｒｏｖｅ\u200b")
        ),
    ],
    ids=ascii,
)
def test_a_bad_answer_changes_nothing(run, reviewer, action, value):
    with pytest.raises(Invalid):
        decide(run.item.pk, reviewer, action, value)
    assert (run.status, Decision.objects.count()) == ("waiting", 0)


def test_an_oversized_answer_is_refused(run, reviewer):
    with pytest.raises(TooLarge):
        decide(run.item.pk, reviewer, "reject", "x" * 2**20)


def test_a_stale_version_is_a_conflict(run, reviewer):
    with pytest.raises(Conflict, match="has changed"):
        decide(run.item.pk, reviewer, "approve", version=2)


def test_a_decision_outlives_its_account(run, reviewer):
    decide(run.item.pk, reviewer, "reject", "a\x00b", comment="Checked by phone")
    reviewer.delete()
    decision = Decision.objects.get()
    assert (decision.by, decision.value, decision.comment) == (
        "reviewer",
        "a\x00b",
        "Checked by phone",
    )
    assert run.work().state["rejection_reason"] == "a\x00b"
