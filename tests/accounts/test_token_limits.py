"""A token can expire, and can be kept from ever deciding."""

import re

import pytest
from django.core.management import call_command
from django.test import Client

from approvals.langgraph_api.urls import api as langgraph_api
from approvals.models import Decision
from hitl_site.accounts.services import create_token
from hitl_site.api.root import api as own_api
from tests.driving import Log, chain, later
from tests.pages import ORDER, asking, signed_in, words


def client_with(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def post(client, path, **body):
    return client.post(path, body, content_type="application/json")


@pytest.fixture
def agent(admin):
    """Its account may do everything."""
    return client_with(create_token(admin, "agent", actor=None, scope="start"))


def test_a_token_expires(reviewer, capsys):
    call_command("token", "reviewer", "--days", "2")
    client = client_with(capsys.readouterr().out.strip())
    for hours, status in [(47, 200), (49, 401)]:
        with later(hours=hours):
            assert client.get("/api/v1/runs").status_code == status
            assert ("Expired" in words(signed_in(reviewer).get("/account"))) == (status == 401)


def test_the_account_page_makes_a_limited_token(reviewer):
    client = signed_in(reviewer)
    assert client.post("/account/tokens", {"name": "a", "days": "0"}).status_code == 422
    assert client.post("/account/tokens", {"name": "a", "scope": "other"}).status_code == 422
    client.post("/account/tokens", {"name": "a", "scope": "start", "days": "30"})
    token = reviewer.tokens.get()
    assert (
        token.is_limited,
        round((token.expires_at - token.created_at).total_seconds() / 86400),
    ) == (True, 30)


def test_it_starts_and_reads_but_cannot_approve(agent, work):
    run = post(agent, "/api/v1/runs", workflow="order_risk", input=ORDER).json()["id"]
    work()
    (item,) = agent.get("/api/v1/approvals", {"run": run}).json()["items"]
    refused = post(agent, f"/api/v1/approvals/{item['id']}/decisions", action="approve")
    assert (refused.status_code, Decision.objects.count()) == (403, 0)


def test_every_other_route_that_writes_is_closed_to_it(agent):
    open_to_it = set()
    for prefix, api in [("/api/v1", own_api), ("/langgraph", langgraph_api)]:
        for path, methods in api.get_openapi_schema(path_prefix=prefix)["paths"].items():
            for method in methods.keys() - {"get"}:
                answer = agent.generic(method.upper(), re.sub(r"{\w+}", "1", path), "{}")
                if "may only start runs" not in answer.text:
                    open_to_it.add((method, path.rpartition("/")[2]))
    starts = {"runs", "input", "threads", "wait", "stream"}
    reads = {"search", "count", "history", "checkpoint", "namespaces"}
    assert open_to_it == {("post", each) for each in starts | reads}


@pytest.mark.parametrize(
    ("graph", "moves"),
    [
        (lambda: asking("Go on?"), [{"command": {"resume": "yes"}}]),
        (
            lambda: chain(("pay", lambda state: {"log": [1]}), state=Log, interrupt_before=["pay"]),
            [{}, {"command": {"update": {"log": [2]}}}],
        ),
    ],
)
def test_it_cannot_resume_a_thread_of_its_own(agent, serve_graphs, work, graph, moves):
    serve_graphs(own=graph())
    thread = post(agent, "/langgraph/threads").json()["thread_id"]
    runs = f"/langgraph/threads/{thread}/runs"
    assert post(agent, runs, assistant_id="own", input={"log": []}).status_code == 200
    work()
    for move in moves:
        answer = post(agent, runs, assistant_id="own", **move)
        assert (answer.status_code, "may only start runs" in answer.text) == (403, True)
    assert not Decision.objects.exists()
