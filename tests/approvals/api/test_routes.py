"""What the routes answer when all is well."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from langgraph.types import interrupt
from pydantic import BaseModel, field_validator

from tests.api_client import ORDER, Api
from tests.driving import chain


@pytest.fixture
def caller(admin):
    return Api(admin)


class Even(BaseModel):
    number: int

    @field_validator("number")
    @classmethod
    def require_even(cls, number):
        if number % 2:
            raise ValueError("It must be even")
        return number


def ask_for_an_even_number(state):
    return {"log": [interrupt("How many?", response_schema=Even).number]}


def ask_anything(state):
    return {"log": [interrupt({"anything": "goes"})]}


def fail_once_answered(state):
    raise RuntimeError(interrupt({"anything": "goes"}))


def test_an_order_is_started_decided_and_finished(requester, reviewer, reviewer2, work):
    run = Api(requester).start(key="ORD-001")
    work()
    item = Api(reviewer).item_of(run)
    expected = {"run": run, "workflow": "order_risk", "node": "human_review", "kind": "order"}
    assert item.items() >= {**expected, "version": 1, "decisions": [], "error": None}.items()
    assert item["payload"]["amount"] == "50000"
    approve, reject = item["actions"]
    assert approve == {"name": "approve", "label": "Approve", "schema": None, "needs_value": False}
    assert (reject["schema"]["type"], reject["needs_value"]) == ("string", True)

    route = f"/approvals/{item['id']}/decisions"
    decided = Api(reviewer).post(route, {"action": "reject", "value": "太贵", "comment": "Seen"})
    assert (decided.status_code, decided.json()["status"]) == (201, "decided")
    (decision,) = decided.json()["decisions"]
    assert decision.pop("at").endswith("Z")
    assert decision.pop("counted") == [
        {"policy": None, "stage": None, "name": None, "group": "Reviewers"}
    ]
    said = {"by": "reviewer", "action": "reject", "value": "太贵", "comment": "Seen"}
    assert decision == said | dict.fromkeys(["for", "idle", "reason"])
    late = Api(reviewer2).post(route, {"action": "approve"})
    assert (late.status_code, late.json()["detail"]) == (
        409,
        "Already decided by reviewer: reject.",
    )

    work()
    ended = Api(requester).get(f"/runs/{run}").json()
    assert (ended["status"], ended["key"], ended["error"]) == ("done", "ORD-001", None)
    assert ended["state"]["result"] == "Order ORD-001 was rejected: 太贵"
    assert list(ended["usage"]) == ["input_tokens", "output_tokens", "steps"]


def test_workflows_are_listed_with_their_input_schemas(caller):
    schemas = {w["name"]: w["input_schema"] for w in caller.get("/workflows").json()["items"]}
    assert schemas["order_risk"]["required"] == ["order_id", "amount"]
    assert "ask" in schemas


def test_a_key_gives_the_same_run_again_and_refuses_other_input(caller):
    run = caller.start(key="one")
    again = caller.post("/runs", {"workflow": "order_risk", "input": ORDER, "key": "one"})
    assert (again.status_code, again.json()["id"]) == (200, run)
    other = {"workflow": "order_risk", "input": {**ORDER, "amount": "1"}, "key": "one"}
    assert caller.post("/runs", other).status_code == 409


def test_an_absent_value_is_not_null(caller, serve_graphs, work):
    serve_graphs(asking=chain(ask_anything))
    run = caller.start("asking", {})
    work()
    route = f"/approvals/{caller.item_of(run)['id']}/decisions"
    assert caller.post(route, {"action": "submit"}).status_code == 422
    assert caller.post(route, {"action": "submit", "value": None}).status_code == 201
    work()
    assert caller.get(f"/runs/{run}").json()["state"] == {"log": [None]}


def test_asking_again_replaces_the_item_of_a_failed_run(caller, serve_graphs, work):
    serve_graphs(failing=chain(fail_once_answered))
    run = caller.start("failing", {})
    work()
    first = caller.item_of(run)["id"]
    caller.post(f"/approvals/{first}/decisions", {"action": "submit", "value": "oops"})
    work()
    assert "oops" in caller.get(f"/runs/{run}").json()["error"]
    assert caller.post(f"/runs/{run}/ask-again").json()["status"] == "queued"
    work()
    old = caller.get(f"/approvals/{first}").json()
    assert (old["status"], old["decisions"], len(old["void_decisions"])) == ("superseded", [], 1)
    assert caller.item_of(run)["id"] != first


def test_an_answer_that_the_graph_refused_is_listed_apart(caller, serve_graphs, work):
    serve_graphs(asking=chain(ask_for_an_even_number))
    run = caller.start("asking", {})
    work()
    route = f"/approvals/{caller.item_of(run)['id']}/decisions"
    assert caller.post(route, {"action": "submit", "value": {"number": 3}}).status_code == 201
    work()
    item = caller.item_of(run)
    assert "must be even" in item["error"]
    assert item["decisions"] == []
    assert [decision["value"] for decision in item["void_decisions"]] == [{"number": 3}]


def test_cancelling_keeps_the_reason_and_withdraws_the_item(caller, work):
    run = caller.start()
    work()
    cancelled = caller.post(f"/runs/{run}/cancel", {"reason": "Sent twice"}).json()
    assert (cancelled["status"], cancelled["error"]) == ("cancelled", "Sent twice")
    assert [item["status"] for item in caller.get("/approvals").json()["items"]] == ["cancelled"]


def test_lists_are_filtered_and_paged(caller, work):
    for key, amount in {"a": "1", "b": "20000", "c": "30000"}.items():
        caller.start(input={**ORDER, "amount": amount}, key=key)
    work()

    def keys(query):
        page = caller.get(f"/runs?{query}").json()
        assert not any("state" in run for run in page["items"])
        return [run["key"] for run in page["items"]], page["count"]

    assert keys("limit=1&offset=1") == (["b"], 3)
    assert keys("offset=9") == ([], 3)
    assert keys("status=waiting&workflow=order_risk") == (["c", "b"], 2)
    assert keys("key=a") == (["a"], 1)
    assert keys("workflow=ask") == ([], 0)
    for query, count in {"workflow=order_risk": 2, "workflow=ask": 0, "status=decided": 0}.items():
        assert caller.get(f"/approvals?{query}").json()["count"] == count


def test_a_longer_list_takes_no_more_queries(caller, reviewer, work):
    reader, counts = Api(reviewer), []
    for more in (1, 4):
        for run in [caller.start() for _ in range(more)]:
            work()
            reader.post(f"/approvals/{reader.item_of(run)['id']}/decisions", {"action": "approve"})
        for route in ("/runs", "/approvals"):
            with CaptureQueriesContext(connection) as queries:
                assert reader.get(route).json()["count"] >= more
            counts.append(len(queries))
    assert counts[:2] == counts[2:]
    assert all(counts)
