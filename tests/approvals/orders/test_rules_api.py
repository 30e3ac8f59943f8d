"""The order rules through the API and from a file."""

import io
import json

import pytest
from django.core.management import call_command

from approvals.models import Approval, AuditEntry, OrderRules, Switch
from approvals.policies.editing import save_policy
from tests.api_client import Api
from tests.approvals.orders.ordering import BLOCKED, JUMP, SPLIT, order, rule, save, send
from tests.approvals.policies.voting import vote
from tests.pages import signed_in, words

DOCUMENT = {
    "limit": "10000",
    "currency": "GBP",
    "rates": {"EUR": "0.86"},
    "sample_percent": 1,
    "lists": {"blocked": ["16000"]},
    "rules": [SPLIT, BLOCKED],
}


@pytest.fixture
def api(make_user):
    return Api(make_user("lead", "Policy managers"))


def put(api, document, query=""):
    return api.call("PUT", f"/order-rules{query}", document)


def test_each_version_is_kept_and_audited(api):
    assert [api.get("/order-rules").json()[each] for each in ("version", "limit")] == [0, "10000"]
    saved = put(api, DOCUMENT).json()
    assert saved.items() >= (DOCUMENT | {"version": 1, "saved_by": "lead", "warnings": []}).items()
    assert put(api, saved).json()["version"] == 1
    assert put(api, saved | {"lists": {"blocked": ["7"]}}, "?if_version=1").json()["version"] == 2
    assert put(api, {}, "?if_version=1").status_code == 409
    assert api.get("/order-rules?version=1").json()["lists"] == DOCUMENT["lists"]
    assert api.get(f"/order-rules?version={10**30}").status_code == 404
    entry = AuditEntry.objects.filter(event="order_rules.saved").order_by("number").last()
    assert (entry.actor, entry.data["version"], entry.data["rules"]) == (
        "lead",
        2,
        [SPLIT, BLOCKED],
    )
    assert entry.data["list_changes"] == {"blocked": {"added": ["7"], "removed": ["16000"]}}


def test_rules_that_cannot_work_are_refused(api):
    for document, said in [
        ({"limit": -1}, "from 0 to"),
        ({"limit": True}, "from 0 to"),
        ({"limit": "1e999"}, "from 0 to"),
        ({"sample_percent": 101}, "from 0 to 100"),
        ({"currency": "pounds"}, "three letters"),
        ({"rates": {"EUR": 1}}, "need the currency"),
        ({"currency": "GBP", "rates": {"EUR": "0"}}, "more than 0"),
        ({"currency": "GBP", "rates": {"GBP": 2}}, "itself is 1"),
        ({"lists": {"a": [None]}}, "text or a number"),
        ({"rules": [BLOCKED]}, "no list named “blocked”"),
        ({"rules": [SPLIT, SPLIT]}, "Another rule"),
        ({"rules": [rule("a", "hold")]}, "action"),
        ({"rules": [rule("a", "review", ("history.total", ">", 1))]}, "no such signal"),
        ({"limt": 5}, "limt"),
    ]:
        for response in (put(api, document), api.post("/order-rules/rehearsal", document)):
            assert (response.status_code, said in response.json()["detail"]) == (422, True), (
                document
            )
    assert not OrderRules.objects.exists()


def test_a_list_that_a_policy_uses_cannot_be_dropped(api):
    save(lists={"blocked": []})
    save_policy("watch", {"workflow": "order_risk", "when": BLOCKED["when"]})
    assert "The policy “watch” uses" in put(api, {}).json()["detail"]


def test_a_rehearsal_says_what_would_change_and_how_people_decided_it(api, drive, work):
    drive("order_risk", order("kept", 90000, -400, "a")).decide("approve")
    drive("order_risk", order("refused", 20000, -200, "b")).decide("reject", "No")
    send(order("1", 100), order("2", 3000, 1), order("3", 1, customer="16000"))
    work()
    entries = AuditEntry.objects.count()
    document = {"limit": 50000, "lists": {"blocked": [16000]}, "rules": [JUMP, BLOCKED]}
    found = api.post("/order-rules/rehearsal", document).json()
    assert [found[each] for each in ("orders", "review", "block")] == [5, 2, 1]
    assert found["rules"] == {"Jump": 1, "Blocked": 1}
    assert found["released"] == {"count": 1, "outcomes": {"rejected": 1}, "examples": ["refused"]}
    assert (found["newly_held"]["examples"], found["newly_blocked"]["examples"]) == (["2"], ["3"])
    last = {"week": "2026-03-02", "orders": 3, "review": 1, "block": 1, "rules": found["rules"]}
    assert (len(found["weeks"]), found["weeks"][-1]) == (3, last)
    curve = {each["limit"]: each["review"] for each in found["curve"]}
    assert (curve["15000"], curve["50000"], curve["100000"]) == (3, 2, 1)
    assert "people rejected and these rules would pass: 1" in found["warnings"][0]
    assert (OrderRules.objects.count(), AuditEntry.objects.count()) == (0, entries)


def test_a_rehearsal_knows_no_decision_before_it_was_made(api, drive):
    known = [rule("Known", "allow", ("history.times_approved", "<=", 1))]
    first = drive("order_risk", order("1", 20000))
    drive("order_risk", order("2", 20000, 1))
    first.decide("approve")
    drive("order_risk", order("3", 20000, 2))
    assert api.post("/order-rules/rehearsal", {"rules": known}).json()["released"]["examples"] == [
        "3"
    ]


def test_rules_that_are_dead_or_unsafe_are_saved_with_a_warning(api, work):
    send(order("1", 5, country="Peru"), order("2", 5, currency="JPY", placed_at="2/3/2026"))
    work()
    for rules, said in [
        ([], "Orders come in GBP, JPY"),
        ([SPLIT], "cannot be read, and which count as placed on arrival: 1"),
        ([rule("a", "review", ("Country", "=", "Peru"))], "Did you mean “country”?"),
        ([rule("a", "review", ("country", "=", "peru"))], "matches none of the 2 orders"),
        ([rule("a", "block", ("country", ">", 5))], "cannot test"),
        ([rule("a", "review", ("amount", ">", 5), ("amount", "<", 4))], "can never all hold"),
        ([rule("a", "block")], "matches every order"),
        ([rule("a", "allow", ("country", "=", "Peru"))], "of any amount"),
        ([rule("a", "allow", ("history.times_largest", "<", 2))], "raise it at will"),
        ([JUMP, rule("a", "allow", ("amount", ">", 100))], "Jump: “a” overrules it"),
    ]:
        assert said in " ".join(put(api, {"rules": rules}).json()["warnings"]), rules
    assert "no rate for JPY" in put(api, {"currency": "GBP"}).json()["warnings"][0]


def test_while_duties_are_separated_a_change_waits_with_its_diff(api, make_user, drive, work):
    save(SPLIT, BLOCKED, lists={"blocked": ["a", "b"]})
    drive("order_risk", order("1", 20000))
    Switch.objects.create(name="separation_of_duties")
    wanted = {"limit": 50000, "rules": [BLOCKED], "lists": {"blocked": ["b", "c"]}}
    assert put(api, wanted).status_code == 202
    work()
    second, item = make_user("second", "Policy managers"), Approval.objects.get(kind="change")
    page = words(signed_in(second).get(f"/inbox/{item.pk}"))
    for said in ("Change the order rules", "Blocked a c", "Rules › Split", "releases 1 that"):
        assert said in page
    assert OrderRules.in_force().version == 1
    vote(item, second)
    work()
    assert OrderRules.in_force().document == wanted


def test_they_go_into_a_file_and_come_back(api, tmp_path):
    put(api, DOCUMENT)
    call_command("config", "export", stdout=(text := io.StringIO()))
    assert json.loads(text.getvalue())["order_rules"] == DOCUMENT
    put(api, {})
    (file := tmp_path / "desk.json").write_text(text.getvalue())
    call_command("config", "apply", str(file), stdout=io.StringIO())
    assert (OrderRules.in_force().version, OrderRules.in_force().document) == (3, DOCUMENT)
