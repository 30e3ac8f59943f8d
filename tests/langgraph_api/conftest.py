"""One served desk for these tests, with the graphs of graphs.py and some of the examples."""

import functools

import pytest
from langgraph_sdk import get_sync_client

from tests.conftest import desk_factory
from tests.langgraph_api.scenarios import GRAPHS

EXAMPLES = ("order_risk", "refund", "debug_pause")
OURS = (
    "reading",
    "two_stops",
    "reviewed",
    "calling",
    "pays_then_fails",
    "slow_gate",
    "gate_slow",
    "picky",
)
PEOPLE = {
    **{name: ["Requesters"] for name in ("shop", "other")},
    **{name: ["Reviewers"] for name in ("reviewer", "second")},
    "both": ["Requesters", "Reviewers"],
    "auditor": ["Auditors"],
    "outsider": [],
}


def install(desk):
    desk.config(
        {name: f"tests.langgraph_api.graphs:{name}" for name in GRAPHS}
        | {name: f"tests.langgraph_api.desk_graphs:{name}" for name in OURS}
        | {name: f"hitl_site.examples.{name}:graph" for name in EXAMPLES}
    )
    desk.add_users(PEOPLE, admins=["admin"])
    desk.api = functools.cache(desk.api)

    @functools.cache
    def sdk(name, server=desk):
        return get_sync_client(url=f"{server.url}/langgraph", api_key=desk.accounts[name].token)

    desk.sdk = sdk
    return desk


@pytest.fixture(scope="package")
def site(request):
    with desk_factory(request) as make:
        desk = install(make(env={"HITL_CORS_ORIGINS": "https://Shop.example.com:443/"}))
        server = desk.serve()
        yield desk
        assert " ERROR " not in server.log
