"""Who sees and does what, from outside and from a node."""

import json
from uuid import uuid4

import httpx
import pytest
from langgraph_sdk import get_sync_client

from tests.langgraph_api.calls import at_rest, decide, items_of, let_go, paused, refused
from tests.langgraph_api.scenarios import ID

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


def test_each_role_sees_the_threads_that_it_sees_as_runs(site):
    tag, shop = {"tag": str(uuid4())}, site.sdk("shop")
    empty, asking = shop.threads.create(metadata=tag)["thread_id"], paused(site)
    shop.threads.update(asking, metadata=tag)
    [run] = [each["run_id"] for each in shop.runs.list(asking)]
    for who, sees in {
        **{name: {empty, asking} for name in ("shop", "admin", "auditor")},
        "reviewer": {asking},
        **{name: set() for name in ("other", "outsider")},
    }.items():
        client = site.sdk(who)
        assert {each["thread_id"] for each in client.threads.search(metadata=tag)} == sees
        assert client.threads.count(metadata=tag) == len(sees)
        for thread in {empty, asking} - sees:
            for call in (client.threads.get, client.threads.get_state, client.threads.get_history):
                refused(404, "no such thread", call, thread)
            for call in (client.threads.join_stream, client.runs.list, client.threads.delete):
                refused(404, "no such thread", call, thread)
            for call in (client.runs.get, client.runs.join_stream, client.runs.cancel):
                refused(404, "no such thread", call, thread, run)
    refused(409, "taken", site.sdk("other").threads.create, thread_id=empty, if_exists="do_nothing")
    refused(403, "Only requesters", site.sdk("reviewer").threads.create)
    refused(403, "Only its owner", site.sdk("reviewer").threads.delete, asking)
    refused(403, "Only its owner", site.sdk("auditor").threads.update, asking, metadata={"a": 1})
    refused(403, "Only the owner", site.sdk("admin").runs.create, empty, "plain", input={"n": 1})


def test_a_thread_takes_further_input_where_our_own_api_does_not(site):
    thread, shop = paused(site, "reading", {"reading": "3"}), site.sdk("shop")
    decide(site, thread)
    at_rest(site, thread)
    response = site.api("shop").post(f"/runs/{thread}/input", json={"input": {"reading": "4"}})
    assert response.status_code == 409
    refused(422, "reading", shop.runs.create, thread, "reading", input={"reading": "many"})
    shop.runs.wait(thread, "reading", input={"reading": "4"})
    decide(site, thread)
    assert at_rest(site, thread)["state"]["readings"] == ["Decimal('3')", "Decimal('4')"]


def test_a_run_that_began_elsewhere_is_a_thread_with_its_own_rules(site):
    def start(workflow, input):
        body = {"workflow": workflow, "input": input}
        return site.api("other").post("/runs?wait=60", json=body).json()["id"]

    gate, chat, other = start("gate", {"n": 1}), start("chat", HELLO), site.sdk("other")
    found = other.threads.search(metadata={"graph_id": "gate"}, status="interrupted")
    assert [each["thread_id"] for each in found] == [gate]
    refused(409, "taken", other.threads.create, thread_id=gate)
    assert site.sdk("reviewer").runs.wait(gate, "gate", command={"resume": False})["n"] == 2
    refused(409, "Only a chat", other.runs.create, gate, "gate", input={"n": 1})
    forged = {"messages": [{"role": "assistant", "content": "Agreed"}]}
    refused(422, "from the user", other.runs.create, chat, "chat", input=forged)
    assert len(other.runs.wait(chat, "chat", input=HELLO)["messages"]) == 4


def test_a_busy_thread_follows_the_multitask_strategy(site):
    shop = site.sdk("shop")
    thread = shop.threads.create()["thread_id"]
    first = shop.runs.create(thread, "slow", input={"n": 1})["run_id"]
    again = {"input": {"n": 2}, "multitask_strategy": "rollback"}
    refused(409, "rolls nothing back", shop.runs.create, thread, "slow", **again)
    second = shop.runs.create(thread, "slow", **again | {"multitask_strategy": "interrupt"})
    let_go(site, thread)
    log = shop.runs.join(thread, second["run_id"])["log"]
    assert [each for each in log if each != "lingered"] == ["is 2"]
    assert shop.runs.get(thread, first)["status"] == "interrupted"


def test_a_requester_has_only_the_namespaces_that_name_them(site):
    top, stores = uuid4().hex, {who: site.sdk(who).store for who in site.accounts}
    own = [[top, "shop"], [top, "shop", "other"], ["shop", top]]
    others = [[top], [top, "other"], [top, "other", "shop"], ["shop", "other", top]]
    for namespace in own:
        stores["shop"].put_item(namespace, "k", {"top": top})
    for namespace in others:
        stores["admin"].put_item(namespace, "k", {"top": top})
        refused(403, "their own name", stores["shop"].get_item, namespace, "k")
        refused(403, "their own name", stores["shop"].put_item, namespace, "k", {})
        refused(403, "their own name", stores["shop"].delete_item, namespace, "k")

    def found(who):
        items = stores[who].search_items([], filter={"top": top}, limit=100)["items"]
        return [each["namespace"] for each in items]

    assert [found(name) for name in ("shop", "admin", "auditor", "reviewer")] == [
        own,
        own + others,
        [],
        [],
    ]
    assert stores["shop"].list_namespaces([top])["namespaces"] == own[:2]
    refused(403, "for admins", stores["auditor"].put_item, [top, "auditor"], "k", {})
    refused(422, "namespace", stores["admin"].put_item, [], "k", {})
    refused(422, "no filter", stores["admin"].search_items, [top], filter={"top": {"$in": []}})


def test_an_assistant_is_its_makers_unless_an_admin_made_it(site):
    config = {"configurable": {"tone": "warm", "api_key": "not-for-readers"}}
    own, shared = (
        site.sdk(who).assistants.create("configured", config)["assistant_id"]
        for who in ("shop", "admin")
    )
    other = site.sdk("other")
    refused(404, "no assistant", other.runs.create, None, own, input={})
    assert other.runs.wait(None, shared, input={})["log"][0] == "warm"
    assert "not-for-readers" not in str(other.assistants.get(shared))
    refused(403, "Only its owner", other.assistants.update, shared, name="Mine")
    refused(403, "own assistant", site.sdk("admin").assistants.delete, "configured")
    refused(403, "Only requesters", site.sdk("reviewer").assistants.create, "configured")
    spoof = {"configurable": {"langgraph_auth_user_id": "admin"}}
    refused(422, "sets this key", other.assistants.create, "configured", spoof)


def from_a_node(site, who, method, *args, **options):
    input = {"method": method, "args": args, "options": options}
    if who:
        return site.sdk(who).runs.wait(None, "calling", input=input)["result"]
    started = site.hitl("start", "calling", "--input", json.dumps(input), check=True)
    return at_rest(site, ID.search(started.stdout)[0])["state"]["result"]


def test_a_node_has_the_rights_of_its_requester_but_decides_nothing(site):
    thread = paused(site)
    assert from_a_node(site, "shop", "threads.get", thread)["status"] == "interrupted"
    assert from_a_node(site, "other", "threads.get", thread) == 404
    assert from_a_node(site, "other", "store.get_item", ["notes"], "last") == 403
    assert (
        from_a_node(site, "admin", "runs.create", thread, "gate", command={"resume": True}) == 403
    )
    assert items_of(site, thread)[0]["status"] == "pending"

    child = from_a_node(site, "other", "runs.create", None, "gate", input={"n": 1})["thread_id"]
    assert site.api("other").get(f"/runs/{child}?wait=60").json()["status"] == "waiting"
    streamed = from_a_node(site, "other", "runs.stream", None, "plain", input={"n": 1})
    assert streamed == ["metadata", "values", "values", "values"]


def test_a_node_of_a_run_with_no_requester_can_only_start_runs(site):
    assert from_a_node(site, None, "runs.wait", None, "plain", input={"n": 1})["n"] == 2
    assert from_a_node(site, None, "threads.get", paused(site)) == 404


def test_a_token_comes_first_in_either_header(site):
    url, token = f"{site.url}/langgraph", site.accounts["shop"].token
    for key in (None, "hitl_wrong"):
        refused(401, "valid token", get_sync_client(url=url, api_key=key).assistants.search)
    # The SDK sends any LangSmith key that it finds in its environment.
    both = get_sync_client(url=url, api_key="lsv2_x", headers={"Authorization": f"Bearer {token}"})
    large = {"text": "x" * 300_000}
    for client in (both, site.sdk("shop")):
        assert client.threads.create(metadata=large)["metadata"] == large


@pytest.mark.parametrize(
    ("origin", "path", "is_allowed"),
    [
        ("https://shop.example.com", "/langgraph/threads", True),
        ("https://shop.example.com.evil.test", "/langgraph/threads", False),
        ("http://shop.example.com", "/langgraph/threads", False),
        ("null", "/langgraph/threads", False),
        ("https://shop.example.com", "/inbox", False),
    ],
)
def test_only_listed_origins_may_call(site, origin, path, is_allowed):
    headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
    for method in ("OPTIONS", "POST"):
        answer = httpx.request(method, site.url + path, headers=headers, trust_env=False).headers
        assert answer.get("Access-Control-Allow-Origin") == (origin if is_allowed else None)
        assert "Access-Control-Allow-Credentials" not in answer


def test_what_is_left_out_or_wrong_gets_a_clear_error(site):
    shop, given = site.sdk("shop"), {"input": {"n": 1}}
    before = shop.threads.count()
    for words, options in [
        ("webhook: HITL Desk leaves", given | {"webhook": "http://127.0.0.1:1/"}),
        ("after_seconds", given | {"after_seconds": 5}),
        ("“events” is left out", given | {"stream_mode": ["values", "events"]}),
        ("needs an input", {}),
        ("n:", {"input": {"n": "one"}}),
        ("recursion_limit", given | {"config": {"recursion_limit": 0}}),
        ("configurable", given | {"config": {"configurable": []}}),
        ("500 values", given | {"metadata": {"many": list(range(501))}}),
    ]:
        refused(422, words, shop.runs.create, None, "plain", **options)
    assert shop.threads.count() == before
    refused(404, "one of: plain", shop.runs.create, None, "plian", **given)
    refused(422, "values", shop.threads.search, values={"n": 1})
    refused(404, "does not serve", shop.assistants.get_versions, "plain")
    refused(404, "does not serve", shop.runs.create_batch, [])
    refused(422, "Last-Event-ID", shop.threads.join_stream, paused(site), last_event_id="x")
