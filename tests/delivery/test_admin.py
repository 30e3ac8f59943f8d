"""Endpoints and the logs, in the admin."""

import pytest
from django.contrib.auth.models import Permission

from approvals.delivery.models import Delivery, Endpoint, Notice
from approvals.delivery.webhooks import sender
from approvals.models import AuditEntry
from tests.delivery.receiver import status
from tests.pages import signed_in

ENDPOINTS, LOG = "/admin/delivery/endpoint/", "/admin/delivery/delivery/"


def trail():
    return list(AuditEntry.objects.filter(event__startswith="webhook.").values("event", "data"))


def as_staff(user):
    """With every permission that Django can grant, which must make no difference."""
    user.is_staff = True
    user.save()
    user.user_permissions.set(Permission.objects.filter(content_type__app_label="delivery"))
    return signed_in(user)


def act(client, url, action, row):
    return client.post(url, {"action": action, "_selected_action": [row.pk]})


def test_an_admin_manages_an_endpoint_and_the_trail_holds_no_secret(admin, listen, refund):
    client = signed_in(admin)
    fields = {"name": "Ledger", "url": listen().url, "workflows": ["ask"], "active": "on"}
    assert "whsec_" not in client.get(f"{ENDPOINTS}add/").text
    client.post(f"{ENDPOINTS}add/", fields)
    endpoint = Endpoint.objects.get()
    page = f"{ENDPOINTS}{endpoint.pk}/"
    assert endpoint.secret in client.get(f"{page}change/").text
    refund()
    client.post(f"{page}change/", fields | {"events": ["run.done"]})
    act(client, ENDPOINTS, "replace_secret", endpoint)
    changed = Endpoint.objects.get()
    assert (changed.events, changed.workflows) == (["run.done"], ["ask"])
    assert changed.secret != endpoint.secret
    assert Delivery.objects.exists()
    assert client.get(f"{page}delete/").status_code == 200
    client.post(f"{page}delete/", {"post": "yes"})
    assert (Endpoint.objects.count(), Delivery.objects.count()) == (0, 0)
    assert [(each["event"], each["data"].get("changed")) for each in trail()] == [
        ("webhook.created", None),
        ("webhook.changed", ["events"]),
        ("webhook.changed", ["secret"]),
        ("webhook.deleted", None),
    ]
    assert not any(private in str(trail()) for private in ["whsec_", "private-path"])


def test_unusable_addresses_are_refused(admin):
    client = signed_in(admin)
    hosts = ["", "a:b@127.0.0.1", "127.0.0.1:99999", "[::1", "127.0.0.1/a b", "127.0.0.1/a\nb"]
    for url in ["", "127.0.0.1/hook", "ftp://127.0.0.1/", *(f"http://{each}" for each in hosts)]:
        page = client.post(f"{ENDPOINTS}add/", {"name": "Ledger", "url": url})
        assert list(page.context["adminform"].form.errors) == ["url"], url


def test_a_resend_has_the_same_id_and_is_audited(admin, hook, refund):
    receiver = hook()
    refund()
    sender.drain(receiver.endpoint.pk)
    row = Delivery.objects.get()
    act(signed_in(admin), LOG, "resend", row)
    sender.drain(receiver.endpoint.pk)
    assert receiver.ids == [row.webhook_id] * 2
    assert trail() == [{"event": "webhook.resent", "data": {"deliveries": [row.webhook_id]}}]


def test_an_auditor_reads_the_logs_but_no_secret_and_changes_nothing(auditor, person, hook, refund):
    person("reviewer", "Reviewers")
    receiver, client = hook(), as_staff(auditor)
    receiver.answer = status(200, f"<b>Checked with {receiver.secret} at {receiver.url}")
    refund()
    sender.drain(receiver.endpoint.pk)
    row, mail = Delivery.objects.get(), "/admin/delivery/notice/"
    pages = [LOG, f"{LOG}?q=Refund&endpoint__id__exact={row.endpoint_id}", mail]
    for url in [*pages, f"{mail}{Notice.objects.get().pk}/change/", f"{LOG}{row.pk}/change/"]:
        page = client.get(url)
        assert page.status_code == 200
        assert not any(private in page.text for private in [receiver.secret[6:], "private-path"])
    assert "&lt;b&gt;Checked with" in page.text
    assert client.get(f"{LOG}?endpoint__secret__startswith=whsec").status_code == 400
    for url in ["", "add/", f"{row.endpoint_id}/change/", f"{row.endpoint_id}/delete/"]:
        assert client.get(ENDPOINTS + url).status_code == 403
    act(client, LOG, "resend", row)
    assert (Delivery.objects.get().status, trail()) == ("sent", [])


@pytest.mark.parametrize("model", ["endpoint", "delivery", "notice"])
def test_other_staff_see_none_of_it(reviewer, model):
    page = as_staff(reviewer).get(f"/admin/delivery/{model}/", follow=True)
    assert page.status_code == 403


def test_not_even_an_admin_edits_the_log(admin, hook, refund):
    hook()
    refund()
    for url in ["add/", *(f"{Delivery.objects.get().pk}/{each}/" for each in ("change", "delete"))]:
        assert signed_in(admin).post(LOG + url, {"post": "yes"}).status_code == 403
