"""The list of policies and their editor."""

import pytest

from approvals.inbox.deadlines import fire_due
from approvals.models import AuditEntry, Policy
from approvals.policies.editing import describe, save_policy
from tests.approvals.policies.conftest import CHAIN
from tests.driving import later
from tests.html_forms import find_form
from tests.pages import ORDER, press, signed_in, words
from workflows.lib import strict_json

TYPED = {"name": "big", "when-0-field": "amount", "when-0-value": "40,000.00"}
NEW = "/new-policy?workflow=order_risk"


@pytest.fixture
def client(make_user, reviewer):
    return signed_in(make_user("lead", "Policy managers"))


def save(client, url, changes=None):
    """Presses Save, and once more if there are warnings."""
    for _twice in range(2):
        page = client.get(url) if isinstance(url, str) else url
        form = find_form(page, id="policy")
        url = client.post(
            form.action, form.submit(changes, button=form.buttons[-1].text.strip()), follow=True
        )
        if "Save all the same" not in url.text:
            break
    return url


def test_a_typed_policy_is_saved_and_audited(client, staff):
    stage = {
        "groups": "finance",
        "approvals_needed": 2,
        "due_in": "1.5",
        "on_due": "escalate",
        "escalate_to": "cfo",
    }
    page = save(client, NEW, TYPED | {f"stages-0-{name}": value for name, value in stage.items()})
    assert (
        "When amount is above 40,000, it needs 2 people from finance (after 90 min, cfo may too)."
        in words(page)
    )
    saved = describe(Policy.objects.get())
    assert (saved["groups"], saved["stages"], saved["due_in"], saved["order"]) == (
        ["finance"],
        [],
        5400,
        10,
    )
    assert list(AuditEntry.objects.values_list("event", "actor", "route")) == [
        ("policy.saved", "lead", "web")
    ]


def test_rejecting_at_the_deadline_works_with_the_forms_defaults(client, drive):
    save(client, NEW, TYPED | {"stages-0-due_in": "1", "stages-0-on_due": "action"})
    run = drive("order_risk", ORDER)
    with later(minutes=61):
        fire_due()
    assert run.work().state["approved"] is False


def test_each_fault_is_shown_beside_its_field_and_nothing_is_saved(client, drive):
    save_policy(
        "taken",
        {"workflow": "order_risk", "when": [{"field": "amount", "op": ">", "value": 90000}]},
    )
    drive("order_risk", ORDER | {"country": "Peru"})
    for changes, field, said in [
        ({"when-0-value": "10.500"}, "when-0-value", "could mean 10500 or 10.5"),
        ({"when-0-value": "10.500", "when-0-type": "text"}, "when-0-type", "compares numbers"),
        ({"when-0-op": "=", "when-0-type": "boolean"}, "when-0-value", "true or false"),
        ({"when-0-value": "1\n2"}, "when-0-value", "one line"),
        ({"when-0-field": ""}, "when-0-field", "required"),
        ({"when-0-field": "x" * 201}, "when-0-field", "200"),
        ({"when-0-field": "country"}, "when-0-field", "details.country"),
        ({"when-0-op": "in", "when-0-type": "json", "when-0-value": "1"}, "when-0-value", "list"),
        ({"name": "taken"}, "name", "already"),
        ({"name": "a/b"}, "name", "slash"),
        ({"order": 0}, "order", "different orders"),
        ({"when-0-value": 95000}, "order", "takes all of its items"),
        ({"stages-0-groups": None}, "stages-0-groups", "Name the groups"),
        ({"stages-0-approvals_needed": 101}, "stages-0-approvals_needed", "100"),
        ({"stages-0-due_in": "1.000"}, "stages-0-due_in", "could mean"),
        ({"stages-0-due_in": "-1"}, "stages-0-due_in", "more than 0"),
        (
            {"stages-0-due_in": "1", "stages-0-on_due": "escalate"},
            "stages-0-escalate_to",
            "required",
        ),
        ({"stages-0-on_due": "action"}, "stages-0-due_in", "needs a due time"),
    ]:
        page = save(client, NEW, TYPED | changes)
        assert said in words(page.text.partition(f'id="id_{field}_error"')[2].split("</p>")[0]), (
            changes
        )
        assert find_form(page, id="policy")["workflow"].sent() == ["order_risk"]
    assert "would never see one" in words(
        save(client, NEW, TYPED | {"when-0-op": "<", "when-0-value": 5000})
    )
    assert Policy.objects.count() == 1


def test_warnings_are_shown_before_anything_is_saved(client):
    page = press(client, client.get(NEW), "Save", TYPED | {"when-0-value": 5000})
    assert ("will not see smaller ones" in words(page), Policy.objects.count()) == (True, 0)
    other = press(client, page, "Save all the same", {"stages-0-approvals_needed": 2})
    assert ("where there are only 1" in words(other), Policy.objects.count()) == (True, 0)
    press(client, other, "Save all the same")
    assert Policy.objects.count() == 1


def test_rows_are_added_and_removed_with_what_was_typed(client, staff):
    page = press(client, client.get(NEW), "Add a stage", TYPED | {"stages-0-groups": "managers"})
    page = press(client, page, "Add a stage", {"stages-1-groups": "finance"})
    page = press(client, page, "remove stages-1", {"stages-2-groups": "cfo"})
    assert "required" not in words(page)
    save(client, page)
    assert [each["groups"] for each in describe(Policy.objects.get())["stages"]] == [
        ["managers"],
        ["cfo"],
    ]


def test_saving_untouched_keeps_every_value_and_its_type(client, staff):
    values = ["007", 7, 10.125, -1.5e-9, 1e300, True, "true", None, "", " a\n", "中文"]
    tests = [("=", value) for value in values[:4] + values[5:]]
    tests += [("in", each) for each in (values, ["a", "b,c"], [1, 2.125])] + [
        ("<", "0.12345678901234567890123")
    ]
    when = [{"field": f"f{n}", "op": op, "value": value} for n, (op, value) in enumerate(tests)]
    on_due = {"action": "submit", "value": {"ok": False}}
    for policy in (
        {"when": when, "due_in": 0.125, "on_due": on_due},
        {"stages": CHAIN, "additional": True},
    ):
        before = strict_json.dumps(describe(save_policy("odd", {"workflow": "later", **policy})))
        assert "Saved" in words(save(client, "/policies/odd"))
        assert strict_json.dumps(describe(Policy.objects.get())) == before


def test_the_list_reads_in_order_and_marks_what_matches_nothing(client, staff, drive):
    huge = [{"field": "amount", "op": ">", "value": 1000000}]
    save_policy("a", {"workflow": "order_risk", "stages": CHAIN, "order": 2})
    save_policy("b", {"workflow": "order_risk", "when": huge, "stages": CHAIN, "order": 1})
    drive("order_risk", ORDER)
    page = words(client.get("/policies"))
    assert (
        "then 1 person from cfo. It matches none of the 1 items so far. a Order 2 · matches 1"
        in page
    )
    press(client, client.get("/policies/b"), "Delete")
    assert Policy.objects.get().name == "a"


def test_the_admins_addresses_lead_to_the_desks_pages(admin):
    own = save_policy("a b", {"workflow": "ask"}).pk
    for end, place in {
        "": "policies",
        "add/": "new-policy",
        f"{own}/change/": "policies/a%20b",
        f"{own}/delete/": "policies/a%20b",
    }.items():
        assert signed_in(admin).get(f"/admin/approvals/policy/{end}").url == f"/{place}"


def test_an_auditor_reads_a_policy_and_cannot_post_it(auditor):
    save_policy("one", {"workflow": "ask"})
    client = signed_in(auditor)
    assert "Rehearse" not in words(client.get("/policies/one"))
    assert client.post("/policies/one", TYPED).status_code == 403


def test_a_form_that_was_open_while_another_saved_warns_before_it_replaces_that(client, staff):
    save_policy("one", {"workflow": "ask", "groups": ["finance"]})
    page = client.get("/policies/one")
    save_policy("one", {"workflow": "ask", "groups": ["cfo"]})
    page = press(client, page, "Save")
    assert "It now says: Every item needs 1 person from cfo." in words(page)
    assert describe(Policy.objects.get())["groups"] == ["cfo"]
    press(client, page, "Save all the same")
    assert describe(Policy.objects.get())["groups"] == ["finance"]
