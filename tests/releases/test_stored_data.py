"""What each release stored opens whole, and its runs go on."""

import re

import pytest
from langgraph_sdk import get_sync_client

from tests.releases import rows
from tests.releases.scene import APP_KEY, FOLDER, GRAPHS, THREAD, TOKEN, TURNS, Api
from tests.support import Account

RELEASES = sorted(FOLDER.glob("*.json.xz"))


def test_there_is_a_release():
    assert RELEASES


@pytest.fixture(params=RELEASES, ids=lambda path: path.name.removesuffix(".json.xz"))
def upgraded(request, make_desk):
    desk = make_desk(migrated=False)
    desk.config(GRAPHS)
    desk.python(f"from tests.releases.rows import load; load({str(request.param)!r})")
    desk.hitl("migrate", check=True)
    desk.accounts["admin"] = Account("admin", TOKEN)
    return desk, rows.read(request.param)["tables"]


def test_runs_go_on_and_the_trail_holds(upgraded):
    desk, stored = upgraded
    head = stored["approvals.AuditEntry"][-1]["hash"]
    assert head in desk.hitl("audit", "verify", check=True).stdout
    desk.hitl("check", check=True)
    desk.serve()
    api = Api(desk.api("admin"))

    def result(key):
        return api.run(key)["state"]["result"]

    def found(route, typed):
        return [each["id"] for each in api("GET", route, params={"q": typed})["items"]]

    assert found("/runs", "订单-half 订单风控") == [api.run("half")["id"]]
    assert found("/approvals", "地址 reviewer rejected") == [api.item("rejected")["id"]]
    assert found("/approvals", "customer") == [api.item("approved")["id"]]

    assert result("small") == "Order 订单-small was executed for 5.10 CNY."
    assert result("rejected") == "Order 订单-rejected was rejected: 地址不符"
    assert result("owed") == "Order 订单-owed was executed for 30,000.10 CNY."
    [decision] = api.item("approved")["decisions"]
    assert (decision["by"], decision["comment"]) == ("reviewer", "Checked with the customer.")
    history = api("GET", f"/runs/{api.run('approved')['id']}/history")["items"]
    assert [each["nodes"] for each in history][-2:] == [["human_review"], ["execute_order"]]

    api.decide("waiting", "approve")
    assert result("waiting") == "Order 订单-waiting was executed for 20,000.10 CNY."
    assert [rule["missing"] for rule in api.item("half")["rules"]] == [1]
    assert [each["by"] for each in api.decide("half", "approve")["decisions"]] == [
        "finance",
        "admin",
    ]
    assert result("half") == "Order 订单-half was executed for 90,000.10 CNY."

    shown = api.decide("payment", "approve")["payload"]["details"]
    assert api.run("payment")["state"] == {"amount": "101", "paid": "101", "key": shown["key"]}

    messages = api.say("chat", f"Message {TURNS}")["state"]["messages"]
    numbers = [int(re.search(r"\d+", each["content"])[0]) for each in messages]
    assert numbers == [n for turn in range(TURNS + 1) for n in (turn, 2 * turn + 1)]

    replayed = api("POST", "/order-rules/rehearsal", json={"limit": 10**6})
    assert replayed["released"]["outcomes"].items() >= {"rejected": 1, "approved": 4}.items()

    if "workflows.Thread" in stored:
        check_what_came_with_0_2(desk, api)
    desk.hitl("audit", "verify", "--head", head, check=True)
    check_that_it_can_be_erased(desk, head)


def check_what_came_with_0_2(desk, api):
    assert api.decide("staged", "approve")["status"] == "decided"
    [comment] = api("GET", f"/approvals/{api.item('staged')['id']}/comments")["items"]
    assert [each["name"] for each in comment["files"]] == ["note.txt"]
    assert api("GET", "/order-rules")["lists"] == {"watched": ["ACME"]}
    assert [each["cron"] for each in api("GET", "/schedules")["items"]] == ["0 9 29 2 *"]
    sdk = get_sync_client(url=f"{desk.url}/langgraph", api_key=TOKEN)
    assert sdk.store.get_item(["notes"], "one")["value"] == {"text": "Kept"}
    assert [each["thread_id"] for each in sdk.threads.search(metadata={"tab": 1})] == [THREAD]
    [item] = api("GET", "/approvals", params={"run": THREAD})["items"]
    api("POST", f"/approvals/{item['id']}/decisions?wait=60", json={"action": "approve"})
    assert sdk.threads.get_state(THREAD)["values"]["paid"] == "102"
    accounts = "from hitl_site.models import *\n"
    accounts += "print(SecondFactor.objects.get().secret, Identity.objects.get().user)"
    assert desk.python(accounts).split() == [APP_KEY, "joiner"]


def check_that_it_can_be_erased(desk, head):
    """With the database's triggers in force, which tests in our own process are without."""
    holding = "from tests.approvals.erasure.dump import holding as tables_with\n"
    holding += "print(len(tables_with('地址不符', '订单-rejected')))"
    assert int(desk.python(holding)) > 4
    erased = desk.hitl("erase", "--field", "order_id", "--value", "订单-rejected", check=True)
    assert (erased.stdout, int(desk.python(holding))) == ("Erased 1 run.\n", 0)
    desk.hitl("erase", "--older-than", "0", check=True)
    verified = desk.hitl("audit", "verify", "--head", head, check=True)
    assert verified.stderr == ""
    for change in ["actor = 'other'", "data = '{}'"]:
        sql = f"UPDATE approvals_auditentry SET {change} WHERE number = 1"
        with pytest.raises(RuntimeError, match="can only be added to"):
            desk.python(f"from django.db import connection; connection.cursor().execute({sql!r})")
