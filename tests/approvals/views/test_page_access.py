"""Every page, for every role, and what happens when a session ends."""

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext

from approvals.display import pagination
from tests.fixtures import PASSWORD
from tests.html_forms import all_forms, find_form
from tests.pages import HTMX, ORDER, press, signed_in, words
from workflows.runs.start import start_run

# The status of the item, its run and the start pages, and whether the item can be decided.
ACCESS = {
    "reviewer": (200, 200, 403, True),
    "requester": (200, 200, 200, False),
    "other_requester": (404, 404, 200, False),
    "auditor": (200, 200, 403, False),
    "admin": (200, 200, 200, True),
    "outsider": (404, 404, 403, False),
}


@pytest.fixture
def other_requester(make_user):
    return make_user("other", "Requesters")


@pytest.fixture
def order(drive, requester):
    return drive("order_risk", ORDER, requester=requester)


@pytest.mark.parametrize("role", ACCESS)
def test_each_role_sees_and_does_what_it_may(role, order, request):
    client, item = signed_in(request.getfixturevalue(role)), order.item
    item_status, run_status, start_status, decides = ACCESS[role]
    sees = item_status == 200

    assert ("ORD-001" in words(client.get("/inbox"))) == sees
    assert ("ORD-001" in words(client.get("/runs"))) == sees
    for region in ["queue", "runs", f"run:{order.id}"]:
        assert (b"ORD-001" in client.get("/live", {region: ""}).content) == sees
    assert client.get(f"/runs/{order.id}").status_code == run_status
    assert client.get("/start").status_code == start_status
    assert client.get("/start/order_risk").status_code == start_status
    assert client.post("/start/order_risk").status_code == (422 if start_status == 200 else 403)
    page = client.get(f"/inbox/{item.pk}")
    assert page.status_code == item_status
    assert "no-store" in page["Cache-Control"]
    assert any(form.action.endswith("/decide") for form in all_forms(page)) == decides

    for action in ["retry", "ask-again"]:
        refusal = 409 if role == "admin" else 403 if sees else 404
        assert client.post(f"/runs/{order.id}/{action}").status_code == refusal
    response = client.post(f"/inbox/{item.pk}/decide", {"action": "approve", "version": 1})
    assert response.status_code == (302 if decides else 403 if sees else 404)
    assert order.status == ("queued" if decides else "waiting")
    if not decides:
        order.decide("approve", work=False)
    assert ("ORD-001" in words(client.get("/decided"))) == sees
    assert (b"Approved by" in client.get("/live", {f"item:{item.pk}": ""}).content) == sees


@pytest.mark.parametrize("role", ACCESS)
def test_who_may_cancel_a_waiting_run(role, order, request):
    client = signed_in(request.getfixturevalue(role))
    allowed = role in ("reviewer", "requester", "admin")
    assert ("Cancel run" in words(client.get(f"/runs/{order.id}"))) == allowed
    client.post(f"/runs/{order.id}/cancel", {"reason": "Ordered twice"})
    assert order.status == ("cancelled" if allowed else "waiting")


def test_every_page_needs_a_sign_in_and_is_returned_to(client, order, reviewer):
    item = f"/inbox/{order.item.pk}"
    for url in ["/", "/inbox", item, "/decided", "/runs", f"/runs/{order.id}", "/start", "/live"]:
        assert client.get(url).url == f"/login?next={url}"
    page = client.get(item, follow=True)
    wrong = press(client, page, "Sign in", {"username": "reviewer", "password": "wrong"})
    assert "correct username and password" in words(wrong)
    page = press(client, wrong, "Sign in", {"password": PASSWORD})
    assert page.redirect_chain == [(item, 302)]
    press(client, page, "Sign out")
    assert client.get(item).status_code == 302


def test_home_is_the_inbox_except_for_those_who_only_start_runs(reviewer, requester, outsider):
    assert signed_in(reviewer).get("/").url == "/inbox"
    assert signed_in(requester).get("/").url == "/runs"
    assert "You are in no group yet" in words(signed_in(outsider).get("/", follow=True))


def test_an_ended_session_sends_nothing_and_gives_the_text_back(order, reviewer):
    client = signed_in(reviewer)
    page = client.get(f"/inbox/{order.item.pk}")
    client.logout()
    response = press(client, page, "Reject", {"value": "Unknown buyer"})
    assert response.status_code == 401
    assert "Unknown buyer" in words(response)
    assert press(client, page, "Approve", headers=HTMX).status_code == 401
    assert order.status == "waiting"


@pytest.mark.parametrize(("site", "shown"), [("same-origin", True), ("cross-site", False)])
def test_a_form_without_its_token_decides_nothing(order, reviewer, site, shown):
    client = signed_in(reviewer, enforce_csrf_checks=True)
    form = find_form(client.get(f"/inbox/{order.item.pk}"), button="Reject")
    data = form.submit({"value": "Unknown buyer", "csrfmiddlewaretoken": ""})
    response = client.post(form.action, data, headers={"Sec-Fetch-Site": site})
    assert response.status_code == 403
    assert "This form has expired" in words(response)
    assert ("Unknown buyer" in words(response)) == shown
    assert order.status == "waiting"


def test_error_pages_say_what_to_do(client):
    assert "start from the inbox" in words(client.get("/no-such-page"))
    assert "Try again in a moment" in words(render_to_string("500.html"))


def test_lists_take_as_many_queries_for_many_rows_as_for_one(drive, requester, admin):
    client = signed_in(admin)

    def add_and_count(pairs):
        for _ in range(pairs):
            drive("order_risk", ORDER, requester=requester).decide("approve", work=False)
            drive("order_risk", ORDER, requester=requester)
        with CaptureQueriesContext(connection) as queries:
            for url in ["/inbox", "/decided", "/runs"]:
                client.get(url)
        return len(queries)

    assert add_and_count(1) == add_and_count(3)


def test_long_lists_are_paged_and_their_counts_capped(admin, monkeypatch):
    monkeypatch.setattr(pagination, "PAGE_SIZE", 2)
    monkeypatch.setattr(pagination, "MOST_COUNTED", 4)
    for number in range(5):
        start_run("order_risk", ORDER, key=f"key-{number}")
    client = signed_in(admin)
    pages = [client.get("/runs", {"status": "queued", "page": page}) for page in (1, 2, 3, 4)]
    assert [words(page).count("key-") for page in pages] == [2, 2, 1, 0]
    assert "1–2 / 4+" in words(pages[0])
    assert 'href="?status=queued&amp;page=2"' in pages[0].text
    assert "Nothing on this page" in words(pages[3])
    for nonsense in ["-1", "x", "9" * 30, "²"]:
        assert "key-4" in words(client.get("/runs", {"page": nonsense}))
