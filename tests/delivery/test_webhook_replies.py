"""What a receiver's reply can ask for, and what it must not give away."""

import json
import logging
from datetime import timedelta
from urllib.parse import quote

import pytest
from django.utils import timezone
from django.utils.http import http_date

from approvals.delivery import retries
from approvals.delivery.cleanup import tidy_outbox
from approvals.delivery.models import Delivery, Endpoint
from approvals.delivery.webhooks import endpoints, sender
from approvals.models import AuditEntry
from tests.delivery.receiver import status
from tests.delivery.test_admin import ENDPOINTS, LOG, as_staff
from tests.driving import later
from tests.pages import signed_in

PATH, QUERY = "/services/T0K3N/xoxb9f8e7d6c5b", "sig=a1%2Bb2%2Fc3%3D&v=2"
PRIVATE = ["T0K3N", "xoxb9f", "7d6c5b", "b2/c3", "b2%2Fc3", "b2%252Fc3", "pa55word"]


def queue(receiver):
    return Delivery.objects.create(endpoint=receiver.endpoint, event="run.done", body="{}")


def calls_after(receiver, **time):
    with later(**time):
        sender.drain(receiver.endpoint.pk)
    return len(receiver.requests)


def leaks(text):
    return [each for each in PRIVATE if each.lower() in text.lower()]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_all_of_an_endpoints_events(hook, as_date):
    when = http_date(timezone.now().timestamp() + 3600) if as_date else "3600"
    receiver, other = hook(status(429, **{"Retry-After": when})), hook()
    queue(receiver), queue(receiver), queue(other)
    assert calls_after(receiver, seconds=0) == 1
    receiver.answer = status(200)
    queue(receiver)
    assert (calls_after(receiver, minutes=55), calls_after(other, seconds=0)) == (1, 1)
    assert calls_after(receiver, minutes=65) == 4


def test_a_wait_is_at_most_a_day_and_nonsense_is_ignored(hook):
    receiver = hook()
    day = 24 * 3600
    past, never = http_date(0), "Fri, 31 Dec 9999 23:59:59 GMT"
    waits = {"9" * 5000: day, never: day, past: 5, "0": 5, "-9": 5, "soon": 5, "²": 5}
    for header, seconds in waits.items():
        receiver.answer, row = status(503, **{"Retry-After": header}), queue(receiver)
        with later(seconds=0):
            sender.drain(receiver.endpoint.pk)
        row.refresh_from_db()
        assert seconds <= (row.due_at - row.tried_at).total_seconds() < seconds * 1.2 + 60
        assert row.response_status == 503
        row.delete()


def test_short_waits_do_not_use_up_the_attempts_but_do_end(hook):
    receiver = hook(status(429, **{"Retry-After": "10"}))
    queue(receiver)
    for minutes in range(retries.MOST_ATTEMPTS + 1):
        assert calls_after(receiver, minutes=minutes) == minutes + 1
    for minutes in range(retries.MOST_ATTEMPTS):
        calls_after(receiver, days=3, minutes=minutes)
    assert Delivery.objects.get().status == "failed"


def test_410_switches_the_endpoint_off_and_its_events_wait(hook, refund, admin):
    receiver, client = hook(status(410)), signed_in(admin)
    endpoint = receiver.endpoint
    refund()
    Delivery.objects.update(attempts=retries.MOST_ATTEMPTS)
    sender.drain(endpoint.pk)
    assert not Endpoint.objects.get().active
    entry = AuditEntry.objects.get(event="webhook.disabled")
    assert (entry.actor, entry.data["name"]) == ("", endpoint.name)
    assert "410" in entry.data["reason"]

    refund()
    with later(days=60):
        tidy_outbox()
    assert calls_after(receiver, days=60) == 1
    page = f"{ENDPOINTS}{endpoint.pk}/change/"
    for url in (ENDPOINTS, page):
        assert "410 Gone. 2 events wait" in client.get(url).text

    receiver.answer, fields = status(200), {"name": endpoint.name, "url": endpoint.url}
    client.post(page, fields | {"active": "on"})
    sender.drain(endpoint.pk)
    assert list(Delivery.objects.values_list("status", flat=True)) == ["sent"] * 2


def test_an_admins_own_switching_off_keeps_no_events(hook, refund, admin):
    receiver = hook(status(410))
    refund()
    sender.drain(receiver.endpoint.pk)
    for receiver.endpoint.active in (True, False):
        endpoints.save(receiver.endpoint, admin, ["active"])
    refund()
    assert Delivery.objects.count() == 1
    assert "410 Gone" not in signed_in(admin).get(ENDPOINTS).text
    with later(days=60):
        tidy_outbox()
    assert not Delivery.objects.exists()


def test_an_old_address_speaks_for_the_new_one_in_nothing(hook, listen, admin):
    receiver, moved = hook(status(503, **{"Retry-After": "3600"})), listen()
    endpoint = receiver.endpoint
    queue(receiver), queue(receiver)
    late = sender.claim(endpoint.pk)
    sender.drain(endpoint.pk)
    endpoint.url = moved.url
    endpoints.save(endpoint, admin, ["url"])
    sender.record(late, sender.Result(410, "", "The receiver answered 410."))
    assert calls_after(receiver, minutes=1) == 1
    assert len(moved.requests) == 2


@pytest.fixture
def private(hook):
    receiver = hook()
    host = f"desk:pa55word@127.0.0.1:{receiver.server_port}"
    receiver.endpoint.url = f"http://{host}{PATH}?{QUERY}"
    receiver.endpoint.save()
    return receiver


def test_no_spelling_of_the_address_or_secret_is_stored_or_logged(private, caplog):
    caplog.set_level(logging.INFO)
    target = f"{PATH}?{QUERY}"
    quotes = [
        *(target, PATH.upper(), quote(target, safe=""), "T0K3N", "a1+b2/c3=", "pa55word"),
        *(json.dumps(target).replace("/", r"\/"), target.replace("/", "&#x2F;")),
        *(private.secret, private.secret[:16], "." * 965 + PATH),
    ]
    for text in quotes:
        private.answer, row = status(404, f"Cannot POST {text}"), queue(private)
        sender.drain(private.endpoint.pk)
        row.refresh_from_db()
        assert row.response_text.startswith("Cannot POST ")
        assert not leaks(row.response_text), text
        assert private.secret[6:14] not in row.response_text
        row.delete()
    # The error for a reply that is not HTTP quotes that reply.
    private.answer = lambda handler: handler.wfile.write(f"What is {target}\r\n\r\n".encode())
    queue(private)
    sender.drain(private.endpoint.pk)
    assert "What is [hidden]" in Delivery.objects.get().error
    assert not leaks(Delivery.objects.get().error + caplog.text)


def test_replies_stored_unmasked_stay_hidden_even_after_a_move(private, auditor, admin):
    row, client = queue(private), as_staff(auditor)
    old = timezone.now() - timedelta(days=1)
    Delivery.objects.update(response_text=f"No {PATH}", error=f"Bad {QUERY}", tried_at=old)
    for _ in range(2):
        pages = client.get(LOG).text + client.get(f"{LOG}{row.pk}/change/").text
        assert "No [hidden]" in pages
        assert "Bad [hidden]" in pages
        assert not leaks(pages)
        endpoints.replace_secret(private.endpoint, admin)
        private.endpoint.url = "http://127.0.0.1/moved"
        endpoints.save(private.endpoint, admin, ["url"])
    assert not leaks(str(list(AuditEntry.objects.values("data"))))
