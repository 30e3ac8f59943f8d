"""A resume is a decision, and nothing else moves a thread that waits for one."""

import json
from uuid import uuid4

import pytest

from tests.langgraph_api.calls import at_rest, decide, items_of, let_go, paused, refused
from tests.support import eventually

YES = {"resume": True}
ORDER = {"order_id": "LG-1", "amount": "50000"}


def standing(site, thread):
    state = site.sdk("admin").threads.get_state(thread)
    return site.sdk("admin").threads.get(thread)["status"], state, items_of(site, thread)


def trail(site, thread):
    entries = map(
        json.loads,
        site.hitl("audit", "export", "--format", "jsonl", check=True).stdout.splitlines(),
    )
    return [(e["event"], e["actor"], e["route"]) for e in entries if e.get("run") == thread]


@pytest.fixture
def policy(site):
    names = []

    def save(workflow, **fields):
        names.append(workflow)
        body = {"workflow": workflow, **fields}
        site.api("admin").put(f"/policies/{workflow}", json=body).raise_for_status()

    yield save
    for name in names:
        site.api("admin").delete(f"/policies/{name}")


def ways_round(first, latest):
    """Each is a status, some words of its error, and the options of a run."""
    older = {"checkpoint_id": first}
    yield 409, "only at a breakpoint", {"command": {"update": {"n": 0}}}
    yield 422, "goto", {"command": {"goto": "report"}}
    yield 422, "goto", {"command": {"goto": {"node": "report", "input": {"n": 1}}}}
    yield 422, "goto", {"command": YES | {"goto": "__end__"}}
    yield 422, "only one of", {"command": YES | {"update": {"n": 10**6}}}
    yield 422, "only one of", {"command": YES, "input": {"n": 10**6}}
    for strategy in (None, "enqueue", "reject", "interrupt", "rollback"):
        yield 409, "waits for a decision", {"input": {"n": 0}, "multitask_strategy": strategy}
    for more in ({}, {"input": {"n": 0}}, {"command": YES}):
        yield 409, "latest checkpoint", more | older
        yield 409, "latest checkpoint", more | {"checkpoint": older}
        yield 409, "latest checkpoint", more | {"config": {"configurable": older}}
    yield 422, "at most one", {"checkpoint_id": latest, "checkpoint": older, "command": YES}
    yield 422, "inside a subgraph", {"checkpoint": {"checkpoint_ns": "inner"}, "command": YES}
    yield 422, "interrupt_before", {"command": YES, "interrupt_before": ["report"]}
    yield 422, "approve: true; reject: false", {"command": {"resume": "yes"}}
    yield 422, "No action", {"command": {"resume": 1}}
    yield 422, "no interrupt", {"command": {"resume": {uuid4().hex: True}}}


def test_each_way_round_a_review_is_refused(site, policy):
    """The caller owns the thread and may decide it, so only the way itself can be at fault."""
    policy("gate", groups=["Reviewers"], allow_self=True)
    thread, client = paused(site, who="both"), site.sdk("both")
    before, past = standing(site, thread), client.threads.get_history(thread)
    ways = list(ways_round(past[1]["checkpoint_id"], past[0]["checkpoint_id"]))
    for status, words, options in ways:
        for call in (client.runs.create, client.runs.stream):
            refused(status, words, call, thread, "gate", **options)
    update = client.threads.update_state
    refused(409, "only at a breakpoint", update, thread, {"n": 0})
    refused(422, "as_node", update, thread, {"log": ["paid"]}, as_node="pay")
    refused(409, "latest checkpoint", update, thread, {"n": 0}, checkpoint=past[1]["checkpoint"])
    refused(409, "cannot run another", client.runs.create, thread, "plain", command=YES)
    refused(404, "does not serve", client.threads.copy, thread)
    refused(404, "does not serve", client.threads.prune, [thread])
    planted = [{"updates": [{"values": {"log": ["paid"]}, "as_node": "pay"}]}]
    refused(422, "supersteps", client.threads.create, graph_id="gate", supersteps=planted)
    [asking] = client.runs.list(thread)
    refused(404, "has ended", client.runs.cancel, thread, asking["run_id"])
    refused(422, "rollback", client.runs.cancel, thread, asking["run_id"], action="rollback")
    # These two only say how the thread stands.
    for options in ({}, {"input": {"n": 0}, "config": {"configurable": {"__pregel_resuming": 1}}}):
        assert client.runs.wait(thread, "gate", **options)["__interrupt__"]
    assert standing(site, thread) == before

    # A run's settings are those that it began with.
    settings = {"config": {"recursion_limit": 1}, "checkpoint_id": past[0]["checkpoint_id"]}
    assert client.runs.wait(thread, "gate", command=YES, **settings)["log"][-2] == "paid 2"
    refused(409, "Already decided by both", client.runs.create, thread, "gate", command=YES)
    refused(
        409,
        "latest checkpoint",
        client.runs.create,
        thread,
        "gate",
        checkpoint=past[0]["checkpoint"],
    )
    refused(409, "only at a breakpoint", update, thread, {"n": 0})


def test_only_someone_who_may_decide_can_resume(site, policy):
    policy("gate", groups=["Reviewers"])
    thread = paused(site, who="both")
    before, [asked] = (
        standing(site, thread),
        site.sdk("both").threads.get_state(thread)["interrupts"],
    )
    as_a_node = {
        "configurable": {"__pregel_resuming": True, "__pregel_resume_map": {asked["id"]: True}}
    }
    for options in ({"command": YES}, {"input": {"n": 1}, "config": as_a_node}):
        for who, status, words in [
            ("both", 403, "You started this run"),
            ("auditor", 403, "not decide it"),
            ("other", 404, "no such thread"),
            ("outsider", 404, "no such thread"),
        ]:
            refused(status, words, site.sdk(who).runs.create, thread, "gate", **options)
    assert standing(site, thread) == before

    thread = paused(site)
    refused(
        403, "not decide it", site.sdk("shop").runs.create, thread, "gate", command={"resume": "?"}
    )
    site.api("second").post(
        f"/approvals/{items_of(site, thread)[0]['id']}/claim"
    ).raise_for_status()
    refused(
        409, "second has claimed", site.sdk("reviewer").runs.create, thread, "gate", command=YES
    )


def test_an_order_needs_its_two_votes_and_takes_no_second_input(site, policy):
    policy("order_risk", groups=["Reviewers"], approvals_needed=2)
    thread, approve = paused(site, "order_risk", ORDER), {"resume": "approve"}
    first = site.sdk("reviewer").runs.wait(thread, "order_risk", command=approve)
    assert first["__interrupt__"][0]["value"]["order_id"] == "LG-1"
    assert site.sdk("shop").threads.get(thread)["status"] == "interrupted"
    refused(
        409,
        "already agreed",
        site.sdk("reviewer").runs.create,
        thread,
        "order_risk",
        command=approve,
    )
    assert (
        "executed" in site.sdk("second").runs.wait(thread, "order_risk", command=approve)["result"]
    )

    more = {"input": ORDER | {"amount": "90000"}}
    refused(409, "only one input", site.sdk("shop").runs.create, thread, "order_risk", **more)
    site.sdk("shop").threads.delete(thread)
    refused(404, "no such thread", site.sdk("admin").threads.get, thread)
    refused(409, "deleted thread", site.sdk("shop").threads.create, thread_id=thread)
    assert [each for each in trail(site, thread) if each[1]] == [
        ("run.started", "shop", "api"),
        ("approval.voted", "reviewer", "api"),
        ("approval.voted", "second", "api"),
        ("approval.decided", "second", "api"),
        ("thread.deleted", "shop", "api"),
    ]
    assert site.hitl("audit", "verify").returncode == 0


def test_stages_come_in_order(site, policy):
    policy("gate", stages=[{"groups": ["Auditors"]}, {"groups": ["Reviewers"]}])
    thread = paused(site)
    refused(404, "no such thread", site.sdk("reviewer").runs.create, thread, "gate", command=YES)
    assert site.sdk("auditor").runs.wait(thread, "gate", command=YES)["__interrupt__"]
    refused(403, "another stage", site.sdk("auditor").runs.create, thread, "gate", command=YES)
    assert site.sdk("reviewer").runs.wait(thread, "gate", command=YES)["log"][1] == "paid 2"


def test_a_plain_approval_does_not_agree_to_an_edit_that_it_never_saw(site, policy):
    policy("ask", groups=["Reviewers"], approvals_needed=2)
    thread = paused(site, "ask", {"title": "Pay", "details": {"amount": 5}, "editable": ["amount"]})
    [asked] = site.sdk("shop").threads.get_state(thread)["interrupts"]
    plain = {"approved": True, "digest": asked["value"]["digest"]}
    edit = plain | {"edits": {"amount": 500}, "comment": "More", "decided_by": "admin"}
    site.sdk("reviewer").runs.wait(thread, "ask", command={"resume": edit})
    refused(
        409,
        "another answer",
        site.sdk("second").runs.create,
        thread,
        "ask",
        command={"resume": plain},
    )
    result = site.sdk("second").runs.wait(thread, "ask", command={"resume": edit})
    assert result == {
        "approved": True,
        "details": {"amount": 500},
        "comment": "More",
        "decided_by": "second",
    }
    again = {"title": "Pay", "details": {}}
    refused(409, "only one input", site.sdk("shop").runs.create, thread, "ask", input=again)


def test_several_answers_are_taken_together_or_not_at_all(site):
    thread, create = paused(site, "both"), site.sdk("reviewer").runs.create
    pay, ship = (each["id"] for each in site.sdk("shop").threads.get_state(thread)["interrupts"])
    before = standing(site, thread)
    refused(422, "several questions", create, thread, "both", command=YES)
    refused(422, "No action", create, thread, "both", command={"resume": {pay: True, ship: "rail"}})
    assert standing(site, thread) == before
    left = site.sdk("reviewer").runs.wait(thread, "both", command={"resume": {pay: True}})
    assert [each["id"] for each in left["__interrupt__"]] == [ship]
    refused(409, "Already decided", create, thread, "both", command={"resume": {pay: False}})


def test_passing_and_editing_a_breakpoint_are_decisions(site):
    thread, shop, client = paused(site, "two_stops"), site.sdk("shop"), site.sdk("reviewer")
    refused(403, "not decide it", shop.runs.create, thread, "two_stops")
    refused(403, "not decide it", shop.threads.update_state, thread, {"n": 9})
    refused(
        403, "not decide it", shop.runs.create, thread, "two_stops", command={"update": {"n": 9}}
    )
    refused(422, "no input and no command", client.runs.create, thread, "two_stops", command=YES)
    refused(422, "n:", client.threads.update_state, thread, {"n": "many"})

    edited = client.threads.update_state(thread, {"n": 9})
    at_rest(site, thread)
    refused(409, "another breakpoint", client.threads.update_state, thread, {"n": 8})
    # As LangGraph's users do after an edit. It must not pass the second stop unseen.
    assert client.runs.wait(thread, "two_stops", checkpoint=edited["checkpoint"])["n"] == 9
    assert [each["status"] for each in items_of(site, thread)] == ["decided", "pending"]
    assert client.runs.wait(thread, "two_stops", command={"update": {"n": 4}})["n"] == 8
    decisions = [each["decisions"][0] for each in items_of(site, thread)]
    assert [(e["by"], e["action"], e["value"]) for e in decisions] == [
        ("reviewer", "edit", {"n": 9}),
        ("reviewer", "edit", {"n": 4}),
    ]


def test_input_that_was_queued_before_a_pause_waits_for_the_review(site):
    shop = site.sdk("shop")
    thread = shop.threads.create()["thread_id"]
    shop.runs.create(thread, "slow_gate", input={"n": 1})
    behind = shop.runs.create(thread, "slow_gate", input={"n": 2})["run_id"]
    let_go(site, thread)
    assert at_rest(site, thread)["status"] == "waiting"
    assert shop.runs.get(thread, behind)["status"] == "pending"
    decide(site, thread)
    result = shop.runs.join(thread, behind)
    assert result["log"] == ["lingered", "paid 1", "lingered"]
    assert result["__interrupt__"][0]["value"]["action_details"] == {"amount": 2}


def test_nothing_cuts_a_decision_short_in_passing(site):
    thread, shop = paused(site, "gate_slow"), site.sdk("shop")
    stream = site.sdk("admin").runs.stream(thread, "gate_slow", command=YES, on_disconnect="cancel")
    run = next(stream).data["run_id"]
    stream.close()
    again = {"input": {"n": 2}, "multitask_strategy": "interrupt"}
    refused(409, "carrying out a decision", shop.runs.create, thread, "gate_slow", **again)

    # By the time that another hang-up has had its effect, so would the first.
    other = shop.threads.create()["thread_id"]
    stream = shop.runs.stream(other, "slow", input={"n": 1}, on_disconnect="cancel")
    next(stream)
    stream.close()
    eventually(lambda: site.api("shop").get(f"/runs/{other}").json()["status"] == "cancelled")
    let_go(site, other)
    let_go(site, thread)
    assert shop.runs.join(thread, run)["log"] == ["paid 1", "lingered", "is 1"]


def test_new_input_does_not_bury_a_failure_that_followed_a_decision(site):
    thread, shop = paused(site, "pays_then_fails"), site.sdk("shop")
    decide(site, thread)
    assert at_rest(site, thread)["status"] == "failed"
    refused(409, "An admin must", shop.runs.create, thread, "pays_then_fails", input={"n": 2})
    refused(403, "Only admins", shop.runs.create, thread, "pays_then_fails")
    retried = site.sdk("admin").runs.wait(thread, "pays_then_fails", raise_error=False)
    assert retried == {"__error__": {"error": "ValueError", "message": "No stock"}}
    assert shop.threads.get(thread)["values"]["log"] == ["paid 1"]


def test_a_cancelled_question_is_asked_again_and_not_passed(site):
    thread, shop = paused(site), site.sdk("shop")
    site.api("shop").post(f"/runs/{thread}/cancel", json={}).raise_for_status()
    assert shop.threads.get_state(thread)["next"] == []
    assert shop.runs.wait(thread, "gate", raise_error=False)["__error__"]["error"] == "RunCancelled"
    refused(409, "withdrawn", site.sdk("reviewer").runs.create, thread, "gate", command=YES)
    assert shop.runs.wait(thread, "gate", input={"n": 5})["log"] == ["doubled", "doubled"]
    assert [each["status"] for each in items_of(site, thread)] == ["cancelled", "pending"]
    shop.threads.delete(thread)
    assert [each["status"] for each in items_of(site, thread)] == ["cancelled", "cancelled"]


def test_the_graphs_refusal_of_an_answer_is_an_error(site):
    thread = paused(site, "picky")
    result = site.sdk("reviewer").runs.wait(
        thread, "picky", command={"resume": {"n": 3}}, raise_error=False
    )
    assert result["__error__"]["error"] == "AnswerRefused"
    assert "even" in result["__error__"]["message"]
    assert site.sdk("reviewer").runs.wait(thread, "picky", command={"resume": {"n": 4}})["n"] == 4


def test_an_agents_calls_are_decided_as_its_middleware_spells_it(site):
    def chat(text):
        return {"messages": [{"role": "user", "content": text}]}

    thread, reviewer = (
        paused(site, "refund", chat("Order ORD_888 never arrived")),
        site.sdk("reviewer"),
    )
    example = 'reject: {"decisions":[{"type":"reject","message":"…"}]}'
    refused(422, example, reviewer.runs.create, thread, "refund", command={"resume": "approve"})
    site.api("reviewer").post(f"/runs/{thread}/cancel", json={}).raise_for_status()
    *_, call, result, hello, _reply = site.sdk("shop").runs.wait(
        thread, "refund", input=chat("Hello")
    )["messages"]
    assert (result["tool_call_id"], result["status"]) == (call["tool_calls"][0]["id"], "error")
    assert hello["content"] == "Hello"

    for text, resume in [
        ("Order ORD_888 never arrived", {"decisions": [{"type": "reject", "message": "No"}]}),
        ("What is the note on ORD_512?", {"type": "reject"}),
    ]:
        reviewer.runs.wait(
            thread := paused(site, "refund", chat(text)), "refund", command={"resume": resume}
        )
        assert items_of(site, thread)[0]["decisions"][0]["action"] == "reject"
