"""The manual's samples for connecting a shop, run as they are written."""

import json
from unittest import mock

from tests.delivery.conftest import listen  # noqa: F401
from tests.site.test_docs_samples import blocks, shell
from tests.support import eventually

PAGE = "docs/orders.md"


def test_outcomes_reach_the_shop_by_its_own_step_and_by_webhook(desk, listen):  # noqa: F811
    step, receiving = blocks(PAGE, "python")
    shop, hooks = listen(), listen()
    (desk.directory / "shop_orders.py").write_text(step)
    desk.config({"order_risk": "./shop_orders.py:graph"})
    desk.add_users({}, admins=["admin"])
    events = ["run.done", "run.cancelled"]
    add = f"Endpoint.objects.create(name='shop', url={hooks.url!r}, events={events})"
    secret = desk.python(f"from approvals.delivery.models import Endpoint; print({add}.secret)")
    desk.serve(env={"SHOP_URL": shop.url})
    rules = blocks(PAGE, "sh")[0].replace("http://127.0.0.1:8000", desk.url)
    shell(desk, rules, TOKEN=desk.accounts["admin"].token)

    api, runs = desk.api("admin"), {}
    for key, amount, customer in [
        ("small", 5, 1),
        ("large", 20000, 2),
        ("blocked", 5, 16000),
        ("off", 20000, 3),
    ]:
        order = {"order_id": key, "amount": amount, "currency": "GBP", "customer": customer}
        runs[key] = api.post(
            "/runs", json={"workflow": "order_risk", "input": order, "key": key}
        ).json()["id"]
        api.get(f"/runs/{runs[key]}?wait=30")
    [item] = api.get("/approvals", params={"run": runs["large"]}).json()["items"]
    api.post(f"/approvals/{item['id']}/decisions", json={"action": "approve"})
    api.post(f"/runs/{runs['off']}/cancel", json={"reason": "Withdrawn"})
    eventually(lambda: len(hooks.requests) == 4)

    assert [json.loads(body) for _headers, body in shop.requests] == [
        {"order": "small"},
        {"order": "large"},
    ]
    assert len({headers["Idempotency-Key"] for headers, _body in shop.requests}) == 2
    exec(receiving, sample := {})
    told = mock.Mock()
    for headers, body in hooks.requests:
        sample["on_webhook"](body, headers, secret.strip(), api, told)
    assert sorted(each.args for each in told.release.mock_calls) == [("large",), ("small",)]
    assert sorted(each.args for each in told.refuse.mock_calls) == [
        ("blocked", "Blocked by “Blocked customer”."),
        ("off", "Withdrawn"),
    ]
