import contextlib
import re
import socket

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User

from approvals.models import AuditEntry
from hitl_site.accounts.services import wants_mail
from hitl_site.accounts.tokens import account_for, issue_token
from tests.fixtures import PASSWORD
from tests.pages import signed_in, words

NEW = "another long phrase"


def trail():
    return list(AuditEntry.objects.values_list("event", "actor", "route"))


def test_every_page_links_to_the_account_which_needs_a_sign_in(outsider, client):
    assert 'href="/account"' in signed_in(outsider).get("/inbox").text
    assert client.get("/account").url == "/login?next=/account"
    for path in ["mail", "password", "tokens", "tokens/1/revoke"]:
        assert client.post(f"/account/{path}").status_code == 401
        strict = signed_in(outsider, enforce_csrf_checks=True)
        assert strict.post(f"/account/{path}").status_code == 403


def test_a_new_address_takes_effect_once_its_link_is_opened(reviewer, outsider, mailed_link):
    def address():
        return User.objects.get(pk=reviewer.pk).email

    client = signed_in(reviewer)
    refused = client.post("/account/mail", {"email": "not an address"})
    assert (refused.status_code, wants_mail(reviewer)) == (422, True)
    links = {}
    for wanted in ["slip@example.com", "r@example.com"]:
        page = client.post("/account/mail", {"email": wanted, "enabled": "on"}, follow=True)
        assert f"Open the link that was mailed to {wanted}" in words(page)
        links.update([mailed_link()])
    assert client.get(links["slip@example.com"]).status_code == 422
    assert client.get(links["r@example.com"][:-1]).status_code == 422
    assert signed_in(outsider).get(links["r@example.com"]).status_code == 422
    assert (address(), trail()) == ("", [])
    for _twice in range(2):
        assert "is confirmed" in words(client.get(links["r@example.com"], follow=True))
    assert (address(), trail()) == (
        "r@example.com",
        [("account.mail_confirmed", "reviewer", "web")],
    )

    page = client.post("/account/mail", {"email": "r@example.com"}, follow=True)
    assert (wants_mail(reviewer), " checked" in page.text) == (False, False)
    client.post("/account/mail", {"email": ""})
    assert (address(), client.get(links["r@example.com"]).status_code) == ("", 422)


def test_mail_that_cannot_go_is_said_to_have_failed(reviewer, mailed_link, settings):
    with contextlib.closing(socket.create_server(("127.0.0.1", 0))) as closed:
        settings.EMAIL_HOST, settings.EMAIL_PORT = closed.getsockname()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    page = signed_in(reviewer).post("/account/mail", {"email": "r@example.com"})
    assert (page.status_code, "could not be sent" in words(page)) == (422, True)


def test_a_new_password_keeps_this_session_and_ends_the_others(reviewer):
    here, there = signed_in(reviewer), signed_in(reviewer)
    fields = {"old_password": PASSWORD, "new_password1": NEW, "new_password2": NEW}
    assert "Your password is changed" in words(here.post("/account/password", fields, follow=True))
    assert [each.get("/account").status_code for each in (here, there)] == [200, 302]
    reviewer.refresh_from_db()
    assert reviewer.check_password(NEW)
    assert trail() == [("account.password_changed", "reviewer", "web")]
    assert AuditEntry.objects.get().data == {}


@pytest.mark.parametrize(
    "given",
    [("a wrong guess", NEW, NEW), (PASSWORD, NEW, "a typing slip"), (PASSWORD, "zq9", "zq9")],
)
def test_a_bad_password_change_is_refused_and_not_echoed(reviewer, given):
    fields = dict(zip(["old_password", "new_password1", "new_password2"], given, strict=True))
    page = signed_in(reviewer).post("/account/password", fields)
    assert (page.status_code, trail()) == (422, [])
    assert not any(f'"{text}"' in page.text for text in given)
    reviewer.refresh_from_db()
    assert reviewer.check_password(PASSWORD)


def change_password(client, old):
    fields = {"old_password": old, "new_password1": NEW, "new_password2": NEW}
    return client.post("/account/password", fields)


def test_guesses_at_the_old_password_are_throttled_with_sign_in(reviewer, client):
    here = signed_in(reviewer)
    assert [change_password(here, "a guess").status_code for _ in range(5)] == [422] * 4 + [429]
    page = change_password(here, PASSWORD)
    assert (page.status_code, page["Retry-After"], trail()) == (429, "900", [])
    assert "Too many wrong passwords. Try again in 15 minutes." in words(page)
    assert client.post("/login", {"username": "reviewer", "password": PASSWORD}).status_code == 429
    assert here.get("/account").status_code == 200
    kept = AccessAttempt.objects.get().post_data
    assert [text for text in ("a guess", NEW, PASSWORD) if text in kept] == []


def test_the_right_old_password_forgives_earlier_slips(reviewer):
    client = signed_in(reviewer)
    assert [change_password(client, old).status_code for old in ("slip", PASSWORD)] == [422, 302]
    assert not AccessAttempt.objects.exists()


def test_reloading_the_page_of_a_new_token_makes_no_other(reviewer):
    def filled(page):
        once = re.search(r'name="once" value="([^"]+)"', page.text)[1]
        return {"name": "laptop", "once": once}

    client = signed_in(reviewer)
    first = filled(client.get("/account"))
    shown = client.post("/account/tokens", first)
    reloaded = client.post("/account/tokens", first, follow=True)
    assert "already created" in words(reloaded)
    assert (reviewer.tokens.count(), 'id="new-token"' in reloaded.text) == (1, False)
    client.post("/account/tokens", filled(shown))
    assert reviewer.tokens.count() == 2


def test_a_token_is_shown_once_and_can_be_revoked(reviewer):
    client = signed_in(reviewer)
    page = client.post("/account/tokens", {"name": "<b>laptop"})
    token = re.search(r'value="(hitl_[\w-]{43})"', page.text)[1]
    assert account_for(token) == reviewer
    assert "no-store" in page["Cache-Control"]
    page = client.get("/account").text
    assert token not in page
    assert "&lt;b&gt;laptop" in page
    client.post(re.search(r"/account/tokens/\d+/revoke", page)[0])
    assert account_for(token) is None
    assert trail() == [("token.created", "reviewer", "web"), ("token.revoked", "reviewer", "web")]
    assert token not in str(list(AuditEntry.objects.values()))


@pytest.mark.parametrize("name", ["", "x" * 101, "a\x00b"])
def test_a_bad_token_name_is_refused(reviewer, name):
    assert signed_in(reviewer).post("/account/tokens", {"name": name}).status_code == 422
    assert not reviewer.tokens.exists()


def test_nobody_revokes_anothers_token_here(reviewer, admin):
    token = issue_token(reviewer)
    for number in [reviewer.tokens.get().pk, 10**30]:
        assert signed_in(admin).post(f"/account/tokens/{number}/revoke").status_code == 404
    assert account_for(token) == reviewer
