"""Views, filters, moving on and bulk actions, without JavaScript."""

import re
from datetime import timedelta
from html import unescape
from itertools import pairwise

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.inbox import claims
from approvals.models import Approval
from approvals.policies.editing import save_policy
from approvals.services import decide
from tests.html_forms import find_form
from tests.pages import HTMX, asking, press, signed_in, words


@pytest.fixture
def client(reviewer):
    return signed_in(reviewer)


@pytest.fixture
def hold(drive):
    def hold(name, amount="20000", **more):
        return drive("order_risk", {"order_id": name, "amount": amount, **more}).item

    return hold


def listed(page):
    return "".join(re.findall(r'<strong class="clip">Order ([A-Z])', page.text))


def change(item, **fields):
    Approval.objects.filter(pk=item.pk).update(**fields)


def test_views_filters_sorting_and_search(client, hold, reviewer):
    a, b, c = hold("A", "30000"), hold("B-straße", "100000"), hold("C", "20000")
    decide(hold("D").pk, reviewer, "approve")
    claims.claim(reviewer, a.pk)
    change(b, due_at=timezone.now() - timedelta(hours=1))
    change(c, priority=0, due_at=timezone.now() + timedelta(hours=1))
    expected = {
        "": "CAB",
        "view=mine": "A",
        "view=unclaimed": "CB",
        "view=overdue": "B",
        "view=decided": "D",
        "sort=newest": "CBA",
        "sort=due": "BCA",
        "sort=amount": "BAC",
        "priority=urgent": "C",
        "kind=order&workflow=order_risk": "CAB",
        "kind=gate": "",
        "workflow=ask": "",
        "q=STRASSE": "B",
        "q=%25": "",
        "q=%00&workflow=%00": "",
        "view=x&sort=search&priority=9&page=-1": "CAB",
    }
    assert {query: listed(client.get(f"/inbox?{query}")) for query in expected} == expected
    assert "Order D" not in words(client.get("/decided?q=nothing"))


def test_a_number_is_found_as_a_page_shows_it(client, hold):
    hold("A", "77183.6", currency="GBP")
    hold("B", "50000", note="74,215 jars")
    expected = {
        "£77,183.60": "A",
        "order 77,183": "A",
        "cn¥50,000.00": "B",
        "￥50000": "B",
        "74,215": "B",
        "£77,183.61": "",
        "£77,183.60 jars": "",
    }
    assert {q: listed(client.get("/inbox", {"q": q})) for q in expected} == expected


def test_a_search_that_finds_nothing_waiting_offers_the_decided(client, hold, reviewer):
    decide(hold("D-17").pk, reviewer, "approve")
    link = re.search(r'href="([^"]+)">Search decided items', client.get("/inbox?q=D-17").text)
    assert listed(client.get(unescape(link[1]))) == "D"
    assert "Search decided items" not in words(client.get("/inbox?view=decided&q=nothing"))


@pytest.mark.parametrize(("sort", "order"), [("", "BCA"), ("due", "BCA"), ("amount", "BAC")])
def test_answers_work_down_the_list_and_keep_its_filters(client, hold, reviewer2, sort, order):
    items = {name: hold(name, n) for name, n in zip("ABC", (30000, 40000, 20000), strict=True)}
    claims.claim(reviewer2, hold("X").pk)
    query = f"q=order&sort={sort}" if sort else "q=order"
    page = client.get(f"/inbox/{items['B'].pk}?{query}")
    for done, following in pairwise(order):
        page = press(client, page, "Approve")
        url = f"/inbox/{items[following].pk}?{query}&last={items[done].pk}"
        assert page.redirect_chain == [(url, 302)]
        assert f"Approved Order {done}" in words(page)
    page = press(client, page, "Approve")
    assert page.redirect_chain == [(f"/inbox/{items[order[-1]].pk}?{query}", 302)]


def test_the_last_answer_shows_its_runs_next_question(client, drive, hold):
    run, _ = drive(asking("First?", "Second?")), hold("A")
    page = press(client, client.get(f"/inbox/{run.item.pk}"), "Yes")
    run.work()
    assert "The run now asks: Second?" in words(client.get(page.redirect_chain[0][0]))


def test_with_scripts_the_address_bar_gives_the_filters(client, hold):
    a, _, c = hold("A-east"), hold("B-west"), hold("C-east")
    headers = HTMX | {"HX-Current-URL": f"http://testserver/inbox/{a.pk}?q=east"}
    page = press(client, client.get(f"/inbox/{a.pk}"), "Approve", headers=headers)
    assert page["HX-Push-Url"] == f"/inbox/{c.pk}?q=east&last={a.pk}"


def test_the_queue_takes_no_more_queries_for_more_votes_and_claims(client, hold, make_user):
    save_policy("two", {"workflow": "order_risk", "approvals_needed": 2})

    def add_and_count(*names):
        for name in names:
            item = hold(name)
            decide(item.pk, make_user(name, "Reviewers"), "approve")
            claims.claim(make_user(f"{name}2", "Reviewers"), item.pk)
        with CaptureQueriesContext(connection) as queries:
            client.get("/inbox")
        assert not any('"search"' in query["sql"] for query in queries)
        return len(queries)

    assert add_and_count("A") == add_and_count("B", "C")


def select(client, action, *items):
    form = find_form(client.get("/inbox"), button=action)
    return client.post(form.action, form.submit({"item": [f"{i.pk}:{i.version}" for i in items]}))


def test_bulk_confirms_totals_and_skips_then_reports_on_each(client, hold, drive, reviewer2):
    a, b, c = hold("A", "20000.10"), hold("B", "30000.25"), hold("C", currency="GBP")
    claimed, unselected, question = hold("D"), hold("E"), drive(asking("Go on?")).item
    claims.claim(reviewer2, claimed.pk)
    page = select(client, "Approve selected", a, b, c, claimed, question)
    text = words(page)
    assert "Approve 3 items? Total in CNY CN¥50,000.35 Total in GBP £20,000.00" in text
    assert "2 will be skipped Order D CN¥20,000.00 reviewer2 has claimed" in text
    assert "Go on? This question must be answered by itself" in text
    assert Approval.objects.pending().count() == 6

    decide(b.pk, reviewer2, "reject", "Duplicate")
    change(c, version=2)
    claims.release(reviewer2, claimed.pk)
    text = words(press(client, page, "Approve 3 items"))
    assert "You approved 1 item 2 were left as they were" in text
    assert "Already decided by reviewer2: reject" in text
    assert "has changed since you opened it" in text
    assert set(Approval.objects.pending()) == {c, claimed, unselected, question}


def test_bulk_reject_asks_for_the_reason_that_a_workflow_needs(client, hold, work):
    item = hold("A")
    page = press(client, select(client, "Reject selected", item), "Reject 1 item")
    assert (page.status_code, item.decisions.count()) == (422, 0)
    press(client, page, "Reject 1 item", {"reason": "Stolen card"})
    assert item.decisions.get().value == "Stolen card"


@pytest.mark.parametrize(
    ("action", "item"), [("approve", []), ("approve", "x:1"), ("approve", "{}"), ("pay", "{}:1")]
)
def test_a_bad_selection_is_refused(client, hold, action, item):
    data = {"action": action, "item": item and item.format(hold("A").pk)}
    assert client.post("/inbox/bulk/apply", data).status_code == 422
    assert not Approval.objects.archive().exists()
