"""Bad input gets a clear error, and changes nothing."""

import json
import uuid

import pytest

from tests.api_client import ORDER, Api, everything_stored


def order(**fields):
    return {"workflow": "order_risk", "input": {**ORDER, **fields}}


def with_amount(text):
    return json.dumps(order(amount="?")).replace('"?"', text).encode()


DECIDE = "/approvals/{item}/decisions"
BODIES = [
    ("/runs", {"workflow": "nope", "input": {}}, 422, "no workflow named “nope”"),
    ("/runs", {"workflow": "\0", "input": {}}, 422, "no workflow named"),
    ("/runs", b'{"workflow": ', 400, "not valid JSON"),
    ("/runs", b'{"workflow": "\xff"}', 400, "not valid JSON"),
    ("/runs", b"", 422, "JSON object"),
    ("/runs", b"null", 422, "JSON object"),
    ("/runs", [], 422, "JSON object"),
    ("/runs", {"workflow": "order_risk"}, 422, "input: Field required"),
    ("/runs", {"workflow": "order_risk", "input": None}, 422, "needs an input"),
    ("/runs", order(amount=-5), 422, "amount"),
    ("/runs", order(amount="NaN"), 422, "amount"),
    ("/runs", with_amount("NaN"), 422, "finite"),
    ("/runs", with_amount("10000.000000000000000001"), 422, "rounded"),
    ("/runs", with_amount('1, "amount": 2'), 422, "twice"),
    ("/runs", with_amount("[" * 65 + "]" * 65), 422, "64 levels"),
    ("/runs", with_amount("[" * 100_000 + "]" * 100_000), 422, "64 levels"),
    ("/runs", order(note="x" * 2**20), 413, "1 MB"),
    ("/runs", order(note="x" * 2**24), 413, "1 MB"),
    ("/runs", order(note="\ud800"), 422, "Unicode"),
    ("/runs", {**order(), "keey": "a"}, 422, "keey: This route takes no such field"),
    ("/runs", {**order(), "key": 7}, 422, "key"),
    ("/runs", {**order(), "key": "a\0"}, 422, "key"),
    ("/runs", {**order(), "context": []}, 422, "context"),
    ("/runs/{run}/cancel", {"reason": 5}, 422, "reason"),
    ("/runs/{run}/cancel", {"why": "no"}, 422, "why"),
    ("/runs/{run}/cancel", b"{", 400, "not valid JSON"),
    ("/runs/{run}/retry", {"force": True}, 422, "force"),
    ("/runs/{run}/retry", b"", 409, "failed or blocked"),
    (DECIDE, {"action": "pay"}, 422, "not offered"),
    (DECIDE, {"action": "reject"}, 422, "needs a value"),
    (DECIDE, {"action": "approve", "value": {"amount": 1}}, 422, "takes no value"),
    (DECIDE, {"action": "approve", "version": True}, 422, "version"),
    (DECIDE, {"action": "approve", "version": "1"}, 422, "version"),
    (DECIDE, {"action": "approve", "version": 2}, 409, "changed"),
    (DECIDE, {"action": "approve", "comment": "a\0"}, 422, "comment"),
    (DECIDE, {"action": "approve", "by": "admin"}, 422, "by"),
]
ADDRESSES = [
    *(("GET", route, 404) for route in ["", "/", "/nope", "/runs/", "/runs/1", "/approvals/%00"]),
    *(("POST", route, 404) for route in ["", "/", "/nope", "/runs/1/cancel"]),
    ("GET", f"/runs/{uuid.UUID(int=1)}", 404),
    ("DELETE", "/runs", 405),
    ("GET", "/runs/{run}/cancel", 405),
    *(("GET", f"/runs?limit={value}", 422) for value in [0, -1, 501, "ten", ""]),
    *(("GET", f"/approvals?offset={value}", 422) for value in [-1, 1.5, 10**30]),
    *(("GET", f"/runs/{{run}}?wait={value}", 422) for value in [-1, 61, "nan", "soon"]),
    *(("GET", f"/runs?{query}", 422) for query in ["status=pending", "key=%00", "workflow=a%00"]),
    *(("GET", f"/approvals?{query}", 422) for query in ["status=done", "run=1"]),
    ("GET", "/runs?" + "a=1&" * 10_001, 422),
]


@pytest.fixture
def caller(admin):
    return Api(admin)


@pytest.fixture
def ids(caller, work):
    run = caller.start()
    work()
    return {"run": run, "item": caller.item_of(run)["id"]}


def test_a_bad_body_is_refused_with_its_reason(caller, ids):
    before = everything_stored()
    for route, body, status, words in BODIES:
        response = caller.post(route.format(**ids), body)
        case = (route, str(body)[:100], response.json())
        assert response.status_code == status, case
        assert words in response.json()["detail"], case
        assert everything_stored() == before, case


def test_a_bad_address_is_refused(caller, ids):
    for method, route, status in ADDRESSES:
        assert caller.call(method, route.format(**ids)).status_code == status, (method, route[:80])


def test_a_missing_token_is_reported_before_any_other_fault(ids):
    posts = [("POST", route, body) for route, body, *_ in BODIES]
    for method, route, body in [*posts, *((method, route, b"") for method, route, _ in ADDRESSES)]:
        response = Api().call(method, route.format(**ids), body)
        assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer"), route[:80]


def test_a_wrong_method_names_the_right_ones(caller):
    assert caller.call("PUT", "/workflows")["Allow"] == "GET"
