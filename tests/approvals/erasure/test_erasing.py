"""A person's data leaves every table, and what was decided stays."""

import json
import re
from pathlib import Path

import pytest
from django.core.management import CommandError
from django.db import models
from django.urls import reverse
from langgraph.config import get_store
from langgraph.types import interrupt

from approvals.audit import evidence
from approvals.audit.exporting import as_json_lines
from approvals.config import changing, sections
from approvals.config.sections import BLOCKED, ORDER_RULES
from approvals.delivery.models import Delivery, Endpoint
from approvals.erasure.entries import action_and_label
from approvals.erasure.person import Person
from approvals.erasure.retention import erase_old_runs
from approvals.inbox.discussion import add_comment
from approvals.models import Approval, AuditEntry, Decision, OrderRules
from approvals.orders import block_list, versions
from approvals.policies import separation
from approvals.policies.editing import save_policy
from approvals.runs import imports, uploads
from approvals.services import decide
from tests.api_client import Api
from tests.approvals.erasure.dump import holding
from tests.driving import chain, later
from tests.html_forms import find_form
from tests.pages import asking, signed_in, words
from workflows.imports.start import start_confirmed_uploads
from workflows.imports.tables import Options
from workflows.models import Batch, Run, Upload

NAME = "Zebulon Quarrie"
# All that is known of them, wherever it came in.
THEIRS = [
    "zebulon",
    "quarrie",
    "zq@example.com",
    "ZQ-ORDER",
    "Larkspur",
    "passport",
    "74215",
    "张伟强",
]
ERASE = ("erase", "--field", "customer", "--value", " zebulon  QUARRIE")
MANUAL = (Path(__file__).parents[3] / "docs/audit.md").read_text()


def order(number, customer=NAME, amount="74215"):
    details = {"customer": customer, "email": "zq@example.com", "收件人": "张伟强"}
    if customer != NAME:
        return {"order_id": f"OTHER-{number}", "amount": "50000", "customer": customer}
    return {"order_id": f"ZQ-ORDER-{number}", "amount": amount, **details}


def remember(state):
    get_store().put(("notes", NAME), "address", {"street": "Larkspur Lane"})
    return {
        "log": [interrupt({"question": f"Send to {NAME}?", "options": ["Larkspur Lane", "depot"]})]
    }


def fail(state):
    raise RuntimeError(f"No card for {NAME}")


def upload(user, *rows, name="orders.csv"):
    lines = ["order_id,amount,customer", *(",".join(each) for each in rows)]
    kept, table = uploads.receive(user, "order_risk", name, "\n".join(lines).encode(), Options())
    return uploads.check(kept, table, Options())


@pytest.fixture
def scene(drive, admin, reviewer, requester, work, serve_graphs):
    """Their data, by every way in. Gives the ended run of somebody else."""
    Endpoint.objects.create(name="shop", url="http://127.0.0.1:1/never-called")
    versions.save({"sample_percent": 100}, admin)
    when = [{"field": "email", "op": ">", "value": 5}]
    save_policy("unreadable", {"workflow": "order_risk", "when": when, "groups": ["Reviewers"]})
    rejected = drive("order_risk", order(1), key="ZQ-ORDER-1", requester=requester)
    add_comment(admin, rejected.item.pk, "Lives at Larkspur", [("passport.txt", b"passport 9")])
    decide(rejected.item.pk, admin, "reject", "Zebulon denies it", comment="Larkspur again")
    work()
    drive("order_risk", order(2, amount="5"))
    batch = upload(requester, ["ZQ-ORDER-3", "7", NAME], ["OTHER-3", "8", "Someone Else"])
    imports.confirm(requester, batch.pk)
    start_confirmed_uploads(), work()
    upload(requester, ["ZQ-ORDER-4", "9", NAME], name="Zebulon Quarrie.csv")
    for look in Approval.objects.pending():
        decide(look.pk, admin, look.question.actions[0].name)
    work()

    serve_graphs(remembers=chain(remember), fails=chain(("ask", asking("Go on?")), fail))
    chosen = drive("remembers", {"log": [{"buyer": {"customer": [NAME]}}]})
    chosen.decide(chosen.item.question.actions[0].name)
    failed = drive("fails", {"log": [{"customer": NAME}]}).answer("Zebulon says yes")
    Api(admin).post(f"/runs/{failed.id}/cancel", {"reason": "Quarrie has left"})
    block_list.add(NAME, admin)
    drive("order_risk", order(5))
    versions.save({}, admin)
    return drive("order_risk", order(9, "Someone Else"), key="OTHER-9").decide("approve")


def outcomes():
    return list(Decision.objects.values_list("by", "at", "tone", "void"))


def test_nothing_of_them_is_left_in_any_table(scene, hitl):
    before, head, other = outcomes(), AuditEntry.objects.last().hash, scene.state
    tables = {name.partition("_")[2] for name in holding(*THEIRS)}
    assert tables >= {
        *("run", "step", "checkpoint", "pause", "approval", "decision", "comment", "attachment"),
        *("order", "orderrules", "runtext", "itemtext", "batch", "upload", "delivery"),
        *("storeitem", "auditentry"),
    }
    listed = hitl(*ERASE, "--dry-run")
    assert (listed.splitlines()[0], holding("zebulon") >= {"workflows_run"}) == (
        "Would erase 8 runs.",
        True,
    )
    assert hitl(*ERASE).splitlines() == [
        "Erased 8 runs.",
        "And these:",
        "  Items of the store: 1",
        "  The import “Zebulon Quarrie.csv”, with all its rows, as it has not been started",
        "  The uploaded copy of “Zebulon Quarrie.csv”",
        "  The uploaded copy of “orders.csv”",
    ]
    assert holding(*THEIRS) == set()
    assert (outcomes(), scene.state, scene.erased_at) == (before, other, None)
    assert [row[2]["order_id"] for row in Batch.objects.get().preview] == ["OTHER-3"]
    said = hitl("audit", "verify", "--head", head)
    assert ("chain is unbroken" in said, "Erasures since the earlier head: 9" in said) == (
        True,
        True,
    )
    assert hitl(*ERASE) == "Erased 0 runs.\n"


def test_every_page_and_route_of_an_erased_run_still_opens(scene, hitl, admin):
    hitl(*ERASE)
    client, api = signed_in(admin), Api(admin)
    paths = ["/decided", "/runs", "/overview", "/audit", "/order-rules/2", "/imports"]
    paths += [
        f"/admin/{each}/" for each in ("approvals/approval", "approvals/decision", "workflows/run")
    ]
    paths += [
        f"/imports/{each.pk}{tail}" for each in Batch.objects.all() for tail in ("", "/outcomes")
    ]
    for run in Run.objects.exclude(erased_at=None):
        paths += [f"/runs/{run.pk}"]
        paths += [f"/admin/workflows/run/{run.pk}/{tail}/" for tail in ("history", "change")]
        paths += [reverse("admin:run-export", args=[run.pk])]
        assert evidence.faults(run.pk) == []
        for route in ["", "/history"]:
            assert api.get(f"/runs/{run.pk}{route}").status_code == 200
        for item in run.approvals.all():
            paths += [f"/inbox/{item.pk}", f"/admin/approvals/approval/{item.pk}/change/"]
            paths += [
                f"/admin/approvals/decision/{each.pk}/change/" for each in item.decisions.all()
            ]
            assert api.get(f"/approvals/{item.pk}").json()["erased_at"]
    assert [path for path in paths if client.get(path).status_code != 200] == []
    listed = words(client.get("/runs"))
    assert ("Blocked by a rule" in listed, "Rejected" in listed) == (True, True)
    item = Decision.objects.get(action="reject").approval
    page = words(client.get(f"/inbox/{item.pk}"))
    assert ("Rejected by admin" in page, "data was erased on" in page) == (True, True)
    assert (
        api.post(
            "/policies/rehearsal", {"name": "new", "policy": {"workflow": "order_risk"}}
        ).json()["items"]
        == 1
    )
    assert api.post("/order-rules/rehearsal", {"limit": 1}).status_code == 200


@pytest.fixture
def erased(drive, hitl):
    run = drive("order_risk", order(1), key="ZQ-ORDER-1").decide("approve")
    hitl(*ERASE)
    return run


def check_by_hand(folder, monkeypatch, run):
    """Runs the manual's two scripts, and says which of them pass."""
    monkeypatch.chdir(folder)
    Path("evidence.html").write_bytes(evidence.export(Run.objects.get(pk=run.id), None))
    Path("audit.jsonl").write_bytes(b"".join(as_json_lines(AuditEntry.objects.all())))
    passed = []
    for script in re.findall("```python\n(.*?)```", MANUAL, re.DOTALL):
        try:
            exec(script, {})
        except SystemExit:
            passed.append(False)
        else:
            passed.append(True)
    return passed


def tamper(event, **fields):
    entry = AuditEntry.objects.filter(event=event).first()
    changed = {name: value(entry) if callable(value) else value for name, value in fields.items()}
    models.QuerySet(AuditEntry).filter(pk=entry.pk).update(**changed)


@pytest.mark.parametrize(
    "change",
    [
        lambda: tamper("approval.voted", actor="somebody"),
        lambda: tamper("approval.decided", data=lambda entry: entry.data | {"action": "reject"}),
        lambda: tamper("run.done", data={"erased": AuditEntry.objects.last().number}),
        lambda: tamper("run.started", hash="0" * 64),
        lambda: tamper("data.erased", data=lambda entry: entry.data | {"field": "other"}),
    ],
)
def test_any_other_change_is_still_caught(erased, hitl, tmp_path, monkeypatch, change):
    assert check_by_hand(tmp_path, monkeypatch, erased) == [True, True]
    change()
    with pytest.raises(CommandError, match="not as it was written"):
        hitl("audit", "verify")
    assert check_by_hand(tmp_path, monkeypatch, erased) == [False, False]


def test_an_erased_decision_is_still_compared_with_the_trail(erased, hitl):
    Decision.objects.update(by="somebody")
    with pytest.raises(CommandError, match="stored decisions"):
        hitl("audit", "verify")


@pytest.mark.parametrize(
    "change",
    [
        lambda: tamper("run.started", data=lambda entry: entry.data | {"key": "other"}),
        lambda: Decision.objects.update(comment="Added afterwards"),
    ],
)
def test_erasing_hides_no_earlier_tampering(drive, hitl, change):
    drive("order_risk", order(1)).decide("approve")
    change()
    hitl(*ERASE)
    assert holding(*THEIRS) == set()
    with pytest.raises(CommandError):
        hitl("audit", "verify")


def test_an_erased_order_takes_no_comment_and_does_not_start_again(erased, admin):
    comments = f"/approvals/{erased.approvals.get().pk}/comments"
    assert Api(admin).post(comments, {"text": NAME}).status_code == 409
    body = {"workflow": "order_risk", "input": order(1), "key": "ZQ-ORDER-1"}
    assert Api(admin).post("/runs", body).status_code == 409
    assert upload(admin, ["ZQ-ORDER-1", "74215", NAME]).counts == {"repeated": 1}


def test_what_is_open_or_in_force_is_named_and_left(drive, hitl, admin):
    waiting = drive("order_risk", order(1))
    mention = drive("ask", {"title": f"Call {NAME}?", "details": {}}).decide("approve")
    drive("ask", {"title": "Call Zebulon Quarries?", "details": {}})
    block_list.add(NAME, admin)
    assert hitl(*ERASE).splitlines() == [
        "Erased 0 runs.",
        "Still open, and left alone. Run this again once they have ended:",
        f"  {waiting.id}  order_risk  waiting",
        "These have the value elsewhere, and are left. --run erases one:",
        f"  {mention.id}  ask  done",
        "In use, and left. Take the value out of these, and run this again:",
        "  The order rules in force",
    ]
    assert (block_list.has(NAME), waiting.decide("approve").status) == (True, "done")
    assert hitl("erase", "--run", str(mention.id)) == "Erased 1 run.\n"


def test_a_second_erasure_of_one_entry_keeps_the_chain(admin, hitl):
    rule = {
        "name": "No",
        "action": "block",
        "when": [{"field": "customer", "op": "in_list", "value": "bad"}],
    }
    versions.save({"lists": {"bad": [NAME, 17, "kept"], "postcodes": [17]}, "rules": [rule]}, admin)
    versions.save({}, admin)
    hitl(*ERASE), hitl("erase", "--field", "customer", "--value", "17")
    assert OrderRules.objects.get(pk=1).document["lists"] == {
        "bad": ["[erased]", "[erased]", "kept"],
        "postcodes": [17],
    }
    assert (holding(*THEIRS), "unbroken" in hitl("audit", "verify")) == (set(), True)


def test_a_webhook_that_waits_is_kept_without_the_data(drive, hitl):
    Endpoint.objects.create(name="shop", url="http://127.0.0.1:1/", events=["approval.decided"])
    run = drive("order_risk", order(1)).decide("approve")
    hitl(*ERASE)
    delivery = Delivery.objects.get()
    data = json.loads(delivery.body)["data"]
    assert (delivery.status, data["run"], data["erased"]) == ("pending", str(run.id), True)
    assert [(each["by"], each["action"]) for each in data["decisions"]] == [("admin", "approve")]


def test_a_retention_period_erases_what_ended_before_it(drive, settings, hitl):
    old, waiting = drive("order_risk", order(1)).decide("approve"), drive("order_risk", order(2))
    with later(days=20):
        recent = drive("order_risk", order(3)).decide("approve")
    with later(days=31):
        erase_old_runs()
        assert old.erased_at is None
        settings.HITL_RETENTION_DAYS = 30
        erase_old_runs()
    assert [bool(each.erased_at) for each in (old, waiting, recent)] == [True, False, False]
    assert (holding("ZQ-ORDER-1"), "unbroken" in hitl("audit", "verify")) == (set(), True)


def test_the_page_erases_only_what_it_showed(drive, admin):
    first, client = drive("order_risk", order(1, amount="5")), signed_in(admin)
    shown = client.post("/erase", {"field": "customer", "value": NAME})
    second = drive("order_risk", order(2, amount="5"))
    again = client.post("/erase", find_form(shown, button="Erase for good").submit())
    assert ("nothing was erased" in words(again), first.erased_at) == (True, None)
    done = client.post("/erase", find_form(again, button="Erase for good").submit())
    assert ("Runs erased: 2" in words(done), bool(second.erased_at)) == (True, True)
    reloaded = client.post("/erase", find_form(again, button="Erase for good").submit())
    assert "erased already" in words(reloaded)
    last = AuditEntry.objects.last()
    assert (last.actor, last.data["field"], last.data["runs"]) == ("admin", "customer", 2)
    others = upload(admin, ["OTHER-1", "5", "Someone Else"])
    swapped = client.post("/erase", {"field": NAME, "value": "customer"})
    client.post("/erase", find_form(swapped, button="Erase for good").submit())
    assert (Batch.objects.get().preview, Upload.objects.count()) == (others.preview, 1)
    assert holding(*THEIRS) == set()


@pytest.mark.parametrize(
    ("field", "value", "data", "is_them"),
    [
        ("customer", "16000", {"Customer": 16000.0}, True),
        ("customer", "16000", {"customer": "160001", "amount": 16000}, False),
        ("buyer.id", "7", {"lines": [{"buyer": {"id": 7}}]}, True),
        ("buyer.id", "7", {"seller": {"id": 7}}, False),
        ("id", "7", {"order_id": 7}, False),
    ],
)
def test_who_counts_as_them(field, value, data, is_them):
    assert Person(field, value).is_in(data) == is_them


@pytest.mark.parametrize(
    "arguments", [["--field", "customer"], ["--older-than", "nan"], ["--run", "none"]]
)
def test_bad_arguments_are_refused(hitl, arguments):
    with pytest.raises(CommandError):
        hitl("erase", *arguments)


def test_a_number_leaves_the_changes_that_waited_for_approval(hitl, make_user, work):
    author, second = (make_user(name, "Policy managers") for name in ("author", "second"))
    separation.switch(True, None)
    changes = [
        (BLOCKED, "7788123", True),
        (ORDER_RULES, ORDER_RULES, {}),
        (ORDER_RULES, ORDER_RULES, {"limit": 7788123}),
    ]
    for change in changes:
        changing.submit(author, [sections.change_to(*change)]), work()
        decide(Approval.objects.pending().get().pk, second, "approve"), work()
        if change is changes[1]:
            assert hitl("erase", "--field", "customer", "--value", "7788123") == "Erased 2 runs.\n"
            assert holding("7788123") == set()
    assert hitl("erase", "--field", "customer", "--value", "7788123") == "Erased 0 runs.\n"


def test_a_mention_in_a_key_or_the_store_is_named(drive, hitl):
    gift = drive("order_risk", order(1, "Someone Else"), key=f"Gift for {NAME}")
    drive(
        chain(
            ("note", lambda state: get_store().put(("notes",), "tea", {"note": f"{NAME} likes it"}))
        )
    )
    said = hitl(*ERASE)
    assert (str(gift.id) in said, "The store's item “notes › tea”" in said) == (True, True)


@pytest.mark.parametrize(
    ("action", "tone", "left"),
    [
        ("submit", "reject", ("submit", "Reject")),
        ("submit", "neutral", ("submit", "Submit")),
        ("Larkspur Lane", "approve", ("[erased]", "Approve")),
        ("Larkspur Lane", "neutral", ("[erased]", "[erased]")),
    ],
)
def test_the_outcome_can_still_be_read(action, tone, left):
    assert action_and_label(action, tone, {"submit"}) == left
