"""Every role against every route."""

from datetime import timedelta
from uuid import UUID

import pytest
from django.db import transaction
from django.utils import timezone
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from approvals.inbox.delegations import delegate
from approvals.inbox.discussion import add_comment
from approvals.node_forms.editing import save_form
from approvals.policies.editing import save_policy
from hitl_site.api.root import api
from tests.api_client import ORDER, Api, everything_stored
from tests.driving import chain

ROLES = ["nobody", "outsider", "stranger", "requester", "reviewer", "auditor", "admin"]
TURN = {"input": {"messages": [{"role": "user", "content": "Hello"}]}}
NEW = {"workflow": "order_risk", "input": ORDER}
DAILY = NEW | {"cron": "0 9 * * *"}
APPROVE = {"action": "approve"}
FORM = {"workflow": "other", "schema": {}}
TRIAL = {"name": "any", "policy": {"workflow": "ask"}}
SPAN = timezone.now(), timezone.now() + timedelta(9)
AWAY = {"to": "deputy", "starts_at": SPAN[0].isoformat(), "ends_at": SPAN[1].isoformat()}
# The runs are the requester's. The stranger is another requester.
TABLE = [
    ("GET", "/workflows", b"", [401, 200, 200, 200, 200, 200, 200]),
    ("POST", "/runs", NEW, [401, 403, 201, 201, 403, 403, 201]),
    ("POST", "/runs", {**NEW, "key": "taken"}, [401, 403, 409, 200, 403, 403, 200]),
    ("GET", "/runs", b"", [401, 200, 200, 200, 200, 200, 200]),
    ("GET", "/runs/{waiting}", b"", [401, 404, 404, 200, 200, 200, 200]),
    ("GET", "/runs/{chat}", b"", [401, 404, 404, 200, 404, 200, 200]),
    ("POST", "/runs/{chat}/input", TURN, [401, 404, 404, 200, 404, 403, 200]),
    ("POST", "/runs/{waiting}/input", TURN, [401, 404, 404, 409, 403, 403, 409]),
    ("POST", "/runs/{waiting}/cancel", b"", [401, 404, 404, 200, 200, 403, 200]),
    ("POST", "/runs/{failed}/cancel", b"", [401, 404, 404, 200, 403, 403, 200]),
    ("POST", "/runs/{failed}/retry", b"", [401, 404, 404, 403, 403, 403, 200]),
    ("POST", "/runs/{failed}/ask-again", b"", [401, 404, 404, 403, 403, 403, 200]),
    ("GET", "/runs/{waiting}/history", b"", [401, 404, 404, 403, 403, 200, 200]),
    # An admin gets as far as being told that there is no such checkpoint.
    ("POST", "/runs/{waiting}/fork", {"checkpoint": "x"}, [401, 404, 404, 403, 403, 403, 422]),
    ("GET", "/approvals", b"", [401, 200, 200, 200, 200, 200, 200]),
    ("GET", "/approvals/{item}", b"", [401, 404, 404, 200, 200, 200, 200]),
    ("POST", "/approvals/{item}/decisions", APPROVE, [401, 404, 404, 403, 201, 403, 201]),
    # Nobody has answered, so those who could have get as far as being told so.
    ("POST", "/approvals/{item}/undo", b"", [401, 404, 404, 403, 409, 403, 409]),
    ("POST", "/approvals/{item}/send-now", b"", [401, 404, 404, 403, 409, 403, 409]),
    ("POST", "/approvals/{item}/claim", b"", [401, 404, 404, 403, 200, 403, 200]),
    ("POST", "/approvals/{item}/release", b"", [401, 404, 404, 403, 200, 403, 200]),
    ("POST", "/approvals/{item}/assign", {"to": "reviewer"}, [401, 404, 404, 403, 200, 403, 200]),
    ("GET", "/approvals/{item}/comments", b"", [401, 404, 404, 200, 200, 200, 200]),
    ("POST", "/approvals/{item}/comments", {"text": "Hm"}, [401, 404, 404, 201, 201, 403, 201]),
    (
        "POST",
        "/approvals/{item}/request-info",
        {"text": "Why?"},
        [401, 404, 404, 403, 200, 403, 200],
    ),
    ("POST", "/approvals/{item}/files?name=a.txt", b"Hm", [401, 404, 404, 201, 201, 403, 201]),
    ("GET", "/approvals/{item}/files/{file}", b"", [401, 404, 404, 200, 200, 200, 200]),
    ("POST", "/approvals/{item}/snooze", {"until": None}, [401, 404, 404, 403, 200, 403, 200]),
    ("POST", "/approvals/{item}/route-again", {}, [401, 404, 404, 403, 403, 403, 409]),
    ("GET", "/delegations", b"", [401, 200, 200, 200, 200, 200, 200]),
    ("POST", "/delegations", AWAY, [401, 201, 201, 201, 201, 201, 201]),
    ("POST", "/delegations", AWAY | {"for": "reviewer"}, [401, 403, 403, 403, 201, 403, 201]),
    ("DELETE", "/delegations/{delegation}", b"", [401, 404, 404, 404, 200, 403, 200]),
    ("GET", "/schedules", b"", [401, 200, 200, 200, 200, 200, 200]),
    ("POST", "/schedules", DAILY, [401, 403, 201, 201, 403, 403, 201]),
    ("GET", "/schedules/{schedule}", b"", [401, 404, 404, 200, 404, 200, 200]),
    ("PATCH", "/schedules/{schedule}", {"name": "Mine"}, [401, 404, 404, 200, 404, 403, 403]),
    ("DELETE", "/schedules/{schedule}", b"", [401, 404, 404, 200, 404, 403, 200]),
    ("POST", "/policies/rehearsal", TRIAL, [401, 403, 403, 403, 403, 403, 200]),
    ("GET", "/reasons/{workflow}", b"", [401, 200, 200, 200, 200, 200, 200]),
    ("PUT", "/reasons/{workflow}", {"reasons": ["Fraud"]}, [401, 403, 403, 403, 403, 403, 200]),
    ("GET", "/separation-of-duties", b"", [401, 200, 200, 200, 200, 200, 200]),
    ("PUT", "/separation-of-duties", {"on": False}, [401, 403, 403, 403, 403, 403, 200]),
    ("GET", "/order-rules", b"", [401, 403, 403, 403, 403, 200, 200]),
    ("GET", "/order-rules/report", b"", [401, 403, 403, 403, 403, 200, 200]),
    ("PUT", "/order-rules", {}, [401, 403, 403, 403, 403, 403, 200]),
    ("POST", "/order-rules/rehearsal", {}, [401, 403, 403, 403, 403, 403, 200]),
    ("GET", "/policies", b"", [401, 403, 403, 403, 403, 200, 200]),
    ("GET", "/policies/{policy}", b"", [401, 403, 403, 403, 403, 200, 200]),
    ("PUT", "/policies/{policy}", {"workflow": "ask"}, [401, 403, 403, 403, 403, 403, 200]),
    ("DELETE", "/policies/{policy}", b"", [401, 403, 403, 403, 403, 403, 200]),
    ("GET", "/forms", b"", [401, 403, 403, 403, 403, 200, 200]),
    ("GET", "/forms/{form}", b"", [401, 403, 403, 403, 403, 200, 200]),
    ("PUT", "/forms/{form}", FORM, [401, 403, 403, 403, 403, 403, 200]),
    ("DELETE", "/forms/{form}", b"", [401, 403, 403, 403, 403, 403, 200]),
]


def reply(state):
    return {"messages": [AIMessage("Hello to you")]}


def fail_once_answered(state):
    raise RuntimeError(interrupt("Go on?"))


@pytest.fixture
def callers(outsider, make_user, requester, reviewer, auditor, admin):
    stranger = make_user("stranger", "Requesters")
    users = [None, outsider, stranger, requester, reviewer, auditor, admin]
    return dict(zip(ROLES, map(Api, users), strict=True))


@pytest.fixture
def ids(callers, admin, reviewer, make_user, serve_graphs, work):
    make_user("deputy")
    serve_graphs(chat=chain(reply, state=MessagesState), failing=chain(fail_once_answered))
    requester = callers["requester"]
    ids = {
        "waiting": requester.start(key="taken"),
        "chat": requester.start("chat", TURN["input"]),
        "failed": requester.start("failing", {}),
    }
    work()
    item = requester.item_of(ids["failed"])
    answer = {"action": item["actions"][0]["name"], "value": "yes"}
    assert callers["admin"].post(f"/approvals/{item['id']}/decisions", answer).status_code == 201
    work()
    waiting = requester.item_of(ids["waiting"])["id"]
    return {
        **ids,
        "workflow": "order_risk",
        "delegation": delegate(reviewer, "deputy", *SPAN).pk,
        "file": add_comment(admin, UUID(waiting), "", [("a.txt", b"Hm")]).attachments.get().pk,
        "policy": save_policy("any", {"workflow": "other"}).name,
        "form": save_form(admin, "any", FORM).name,
        "item": waiting,
        "schedule": requester.post("/schedules", DAILY).json()["id"],
    }


def test_each_role_may_do_what_the_table_says_and_a_refusal_changes_nothing(callers, ids):
    before = everything_stored()
    for method, route, body, expected in TABLE:
        found = {}
        for role, caller in callers.items():
            with transaction.atomic():
                found[role] = caller.call(method, route.format(**ids), body).status_code
                assert found[role] < 400 or everything_stored() == before
                transaction.set_rollback(True)
        assert found == dict(zip(ROLES, expected, strict=True)), (method, route)


def test_a_policy_manager_gains_the_rules_and_nothing_else(callers, ids, make_user):
    manager = Api(make_user("manager", "Policy managers"))
    for method, route, body, expected in TABLE:
        like = (
            "admin"
            if route.startswith(("/policies", "/forms", "/reasons", "/order-rules"))
            else "outsider"
        )
        with transaction.atomic():
            found = manager.call(method, route.format(**ids), body).status_code
            transaction.set_rollback(True)
        assert found == expected[ROLES.index(like)], (method, route)


def test_lists_hold_only_what_each_role_may_see(callers, ids):
    for route, expected in {"/runs": [0, 0, 3, 2, 3, 3], "/approvals": [0, 0, 2, 2, 2, 2]}.items():
        pages = [callers[role].get(route).json() for role in ROLES[1:]]
        assert [page["count"] for page in pages] == expected
        assert [len(page["items"]) for page in pages] == expected


def test_the_table_covers_every_route():
    def shape(route):
        return [
            part
            for part in route.removeprefix("/api/v1").partition("?")[0].split("/")
            if "{" not in part
        ]

    covered = [(method, shape(route), "{" in route) for method, route, *_ in TABLE]
    for route, methods in api.get_openapi_schema()["paths"].items():
        for method in methods:
            assert (method.upper(), shape(route), "{" in route) in covered


def test_a_signed_in_browser_is_not_let_in(admin):
    caller = Api()
    caller.client.force_login(admin)
    assert caller.get("/runs").status_code == 401
