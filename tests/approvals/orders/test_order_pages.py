"""An order explains itself, and what people then do reaches the rules."""

from uuid import UUID

import pytest

from approvals.display.order_rehearsal import laid_out
from approvals.inbox.deadlines import fire_due
from approvals.inbox.undo import undo
from approvals.models import Approval, Order, OrderRules, Switch
from approvals.orders import block_list
from approvals.orders.rehearsal import rehearse
from approvals.runs.outcomes import rejected_among
from tests.api_client import Api
from tests.approvals.orders.ordering import BLOCKED, JUMP, SPLIT, order, rule, save, send
from tests.approvals.policies.voting import vote
from tests.driving import later
from tests.html_forms import find_form
from tests.pages import signed_in, words
from workflows.runs.start import new_run, queue_new

BLOCK = "Reject and block this customer"


@pytest.fixture
def lead(make_user):
    return make_user("lead", "Policy managers", "Reviewers")


def click(client, page, button, changes=None):
    form = find_form(page, button=button)
    return client.post(form.action, form.submit(changes, button=button), follow=True)


def block(user, item):
    client = signed_in(user)
    return click(client, client.get(f"/inbox/{item.pk}"), BLOCK, {"value": "Stolen card"})


def test_a_held_order_says_why_in_figures_and_in_each_language(drive, reviewer):
    save(SPLIT, JUMP)
    small = drive("order_risk", order("A-1", "2.90", -5000))
    item = drive("order_risk", order("A-2", "168469.60", quantity="80995", zip="80995")).item
    assert item.summary == "C1 · Jump: 58,093 times this customer's largest order"
    client = signed_in(reviewer)
    page = client.get(f"/inbox/{item.pk}")
    for said in (
        "58,093 times this customer's largest order",
        "above the review limit of 10,000.",
        "A-1 6 Aug 2025, 01:00 £2.90 Passed",
        "Placed at 2 Mar 2026, 09:00 UTC Quantity 80,995 Zip 80995",
    ):
        assert said in words(page)
    assert f"/runs/{small.id}" not in page.text
    chinese = words(client.get(f"/inbox/{item.pk}", headers={"Accept-Language": "zh-CN"}))
    assert "最大订单的 58,093 倍" in chinese
    assert "24 小时内共 £168,469.60" in chinese


def test_related_and_repeated_orders_are_marked(work, admin):
    runs = send(
        order("1", 600, -1),
        order("2", 600),
        order("3", 9, 2),
        order("2", 5, 99, "C2"),
        order("4", 600, 25),
    )
    work()
    page = signed_in(admin).get(f"/runs/{runs[1].pk}")
    related = words(page).partition("Related orders")[2].partition("This customer")[0]
    assert related.count("Passed") == 3
    assert ("£600.00 Passed Same amount" in related, "£5.00 Passed Same ID" in related) == (
        True,
        True,
    )
    assert f"/runs/{runs[0].pk}" in page.text
    assert "Why it passed The amount is within the review limit of 10,000." in words(page)


def test_a_requester_is_shown_no_order_of_anothers(work, requester):
    send(order("theirs", 5, -1))
    _first, run = send(order("own-1", 5, -2), order("own-2", 5), requester=requester)
    work()
    page = words(signed_in(requester).get(f"/runs/{run.pk}"))
    assert ("own-1" in page, "theirs" in page) == (True, False)


def test_what_an_order_or_a_rule_says_stays_text(drive, admin):
    hostile = "<xss>%(x)s{0}"
    save(
        rule(hostile, "review", ("note", "=", hostile), ("customer", "in_list", hostile)),
        lists={hostile: [hostile]},
    )
    drive("order_risk", order(hostile, 5, -1, hostile))
    run = drive("order_risk", order(hostile, 5, 0, hostile, note=hostile))
    client = signed_in(admin)
    pages = [
        client.get(each) for each in (f"/inbox/{run.item.pk}", f"/runs/{run.id}", "/order-rules")
    ]
    pages.append(click(client, client.get("/order-rules/edit"), "Rehearse"))
    for page in pages:
        assert (hostile in words(page), "<xss>" in page.text) == (True, False)


def test_rejecting_and_blocking_is_one_step_for_those_who_may_edit_lists(drive, lead, reviewer):
    item = drive("order_risk", order("1", 20000, customer="Acme")).item
    assert BLOCK not in words(signed_in(reviewer).get(f"/inbox/{item.pk}"))
    asked = {"action": "reject", "value": "No", "block_customer": True}
    assert Api(reviewer).post(f"/approvals/{item.pk}/decisions", asked).status_code == 403
    approving = {"action": "approve", "block_customer": True}
    assert Api(lead).post(f"/approvals/{item.pk}/decisions", approving).status_code == 422
    assert "with a block of the customer" in words(block(lead, item))
    run = drive("order_risk", order("2", 5, 1, "ACME"))
    assert (run.state["approved"], rejected_among([run.id])) == (False, {run.id})
    assert OrderRules.in_force().saved_by == "lead"
    assert "Blocked by a rule" in words(signed_in(run.user).get("/runs"))


def test_undoing_the_rejection_undoes_the_block(drive, lead, settings):
    settings.HITL_UNDO_SECONDS = 5
    save(BLOCKED, lists={"blocked": []})
    items = [drive("order_risk", order(each, 20000, customer=each)).item for each in "ab"]
    for item in items:
        block(lead, item)
    undo(lead, items[0].pk)
    assert block_list.customers() == []
    with later(seconds=6):
        fire_due()
    assert block_list.customers() == ["b"]
    assert dict(Order.objects.values_list("order_id", "outcome")) == {"a": "held", "b": "rejected"}


def test_two_blocks_that_wait_for_a_second_manager_both_apply(drive, lead, make_user, work):
    Switch.objects.create(name="separation_of_duties")
    for each in "ab":
        block(lead, drive("order_risk", order(each, 20000, customer=each)).item)
    work()
    second = make_user("second", "Policy managers")
    assert block_list.customers() == []
    for item in Approval.objects.filter(kind="change"):
        vote(item, second)
        work()
    assert block_list.customers() == ["a", "b"]


def test_a_sample_gets_a_second_look_that_holds_nothing_up(work, lead):
    save(rule("Gold", "allow", ("tier", "=", "gold")), sample_percent=100)
    runs = send(order("1", 20000, tier="gold"), order("2", 5), order("3", 20000))
    work()
    runs[0].refresh_from_db()
    assert runs[0].state["approved"] is True
    held, *looks = Approval.objects.inbox()
    looks.sort(key=lambda each: each.title)
    assert [(e.title, e.amount) for e in looks] == [(f"Second look: order {n}", "") for n in (1, 2)]
    client = signed_in(lead)
    assert "Why it passed" in words(client.get(f"/inbox/{looks[0].pk}"))
    vote(looks[0], lead, "reject", "A reseller")
    vote(held, lead, "reject", "No")
    page = words(client.get("/order-rules"))
    for said in (
        "Should have been held 1 Not answered yet 1 1 £20,000.00 A reseller",
        "Second looks agreed with 0 of 1.",
        "Reviewers agreed, by rejecting, with 1 of the 1",
    ):
        assert said in page
    report = Api(lead).get("/order-rules/report").json()
    assert report["rules"] == {"Gold": {"orders": 1, "agreed": 0, "disagreed": 1}}


def test_about_the_share_that_was_set_is_sampled(work):
    save(sample_percent=25)
    ids = (UUID(int=n * 50_000) for n in range(20))
    queue_new([_with_id(order(str(n), 5), key) for n, key in enumerate(ids)])
    work()
    assert Order.objects.filter(second_look="asked").count() == 5


def _with_id(given, key):
    run = new_run("order_risk", given)
    run.pk = key
    return run


def test_rules_are_typed_rehearsed_and_saved(lead, work):
    send(order("1", 6000), order("2", 6000, 1))
    work()
    client = signed_in(lead)
    page = click(client, client.get("/order-rules/edit"), "Add a rule", {"limit": "20,000.00"})
    typed = {"name": "Split", "when-0-field": "history.total_24h", "when-0-value": "10000"}
    page = click(client, page, "Add a list", {f"rules-0-{k}": v for k, v in typed.items()})
    more = {
        "lists-0-name": "vip",
        "lists-0-entries": "a\r\n\r\nA\r\nb",
        "currency": "gbp",
        "rates": "chf = 1.125",
    }
    page = click(client, page, "Rehearse", more)
    assert "Orders replayed 2 Held 1" in words(page)
    assert not OrderRules.objects.exists()
    click(client, page, "Save")
    assert OrderRules.in_force().document == {
        "limit": "20000.00",
        "currency": "GBP",
        "rates": {"CHF": "1.125"},
        "lists": {"vip": ["A", "b"]},
        "rules": [SPLIT],
    }
    click(client, client.get("/order-rules/edit"), "Save")
    assert OrderRules.objects.count() == 1


def test_each_fault_is_shown_beside_its_field(lead):
    save(SPLIT, BLOCKED, lists={"blocked": [1], "other": []})
    client = signed_in(lead)
    for field, text, said in [
        ("limit", "10.500", "could mean"),
        ("limit", "-1", "from 0 to"),
        ("rates", "EUR", "This line is not: EUR"),
        ("sample_percent", "120%", "from 0 to 100"),
        ("rules-0-name", "", "required"),
        ("rules-1-name", "Split", "Another rule"),
        ("rules-0-when-0-field", "history.total", "no such signal"),
        ("rules-1-when-0-value", "bloked", "no list named"),
        ("lists-1-name", "blocked", "Another list"),
    ]:
        page = click(client, client.get("/order-rules/edit"), "Save", {field: text})
        assert said in words(page.text.partition(f'id="id_{field}_error"')[2].split("</p>")[0]), (
            field
        )
    assert OrderRules.objects.count() == 1


def test_an_open_editor_keeps_a_new_block_and_warns_of_other_changes(lead):
    save(BLOCKED, lists={"blocked": ["a", "b"]})
    client = signed_in(lead)
    page = client.get("/order-rules/edit")
    block_list.add("c", lead)
    freeing = click(client, page, "Save", {"lists-0-entries": "b", "limit": "500"})
    assert "no longer be on a block list (1 in all): a." in words(freeing)
    click(client, freeing, "Save all the same")
    assert block_list.customers() == ["b", "c"]
    warned = click(client, page, "Save")
    assert "lead has saved version 3 since you opened this" in words(warned)
    assert OrderRules.in_force().document["limit"] == "500"


def test_an_order_is_held_while_its_customers_block_can_still_be_undone(drive, lead, settings):
    settings.HITL_UNDO_SECONDS = 60
    item = drive("order_risk", order("1", 20000)).item
    block(lead, item)
    assert drive("order_risk", order("2", 5)).item.summary == "C1 · This customer is being blocked."
    assert drive("order_risk", order("3", 5, customer="C2")).status == "done"
    undo(lead, item.pk)
    assert drive("order_risk", order("4", 5)).status == "done"


@pytest.mark.parametrize(
    "given",
    [
        {"Customer": "16000"},
        {"customer": "16000\u200b"},
        {"details": {"customer": "16000"}, "note": "x"},
        {"customer": "", "CUSTOMER": 16000},
    ],
)
def test_a_blocked_customer_is_known_however_the_order_names_them(drive, given):
    save(BLOCKED, lists={"blocked": ["16000"]})
    assert drive("order_risk", order("1", 5, customer=None) | given).state["approved"] is False


def test_rules_that_would_unblock_someone_say_so(lead):
    save(BLOCKED, lists={"blocked": ["a", "b"]})
    renamed = rule("Blocked", "block", ("customer", "in_list", "banned"))
    rules = {"rules": [renamed], "lists": {"banned": ["a"]}}
    warnings = Api(lead).post("/order-rules/rehearsal", rules).json()["warnings"]
    assert warnings == ["These would no longer be on a block list (1 in all): b."]


def test_the_weekly_chart_keeps_orders_that_lie_years_apart(work):
    send(order("1", 20000, -100_000), order("2", 20000))
    work()
    columns = laid_out(rehearse({}), set())["weekly"]["columns"]
    assert [each["total"] for each in columns] == [1, 1]
