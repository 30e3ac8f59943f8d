"""Invitations, and new passwords by mail."""

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from approvals.models import AuditEntry
from hitl_site.accounts import addresses, letters
from hitl_site.models import Address, Identity
from tests.fixtures import PASSWORD
from tests.pages import signed_in, words

NEW = "another long phrase"


@pytest.fixture
def known(reviewer):
    reviewer.email = "r@example.com"
    reviewer.save()
    addresses.trust(reviewer)
    return reviewer


def choose(link, password=NEW):
    client = Client()
    page = client.get(link, follow=True)
    fields = {"new_password1": password, "new_password2": password}
    return client.post(page.request["PATH_INFO"], fields, follow=True)


def signs_in(name, password):
    return Client().post("/login", {"username": name, "password": password}).status_code == 302


def test_a_link_sets_a_password_once_and_ends_old_sessions_and_lock_outs(
    known, mailed_link, client
):
    old_session = signed_in(known)
    assert not any(signs_in("reviewer", "a guess") for _ in range(6))
    client.post("/password", {"email": "R@example.com"}, headers={"Host": "localhost"})
    to, link = mailed_link()
    assert "too short" in words(choose(link, "short"))
    page = choose(link)
    assert (to, "Sign in as “reviewer”" in words(page)) == ("r@example.com", True)
    assert not page.wsgi_request.user.is_authenticated
    assert "has been used" in words(choose(link, "yet another phrase"))
    assert (signs_in("reviewer", NEW), signs_in("reviewer", PASSWORD)) == (True, False)
    assert old_session.get("/account").status_code == 302
    assert list(AuditEntry.objects.values_list("event", "route")) == [
        ("account.password_changed", "web")
    ]


SPOILERS = {
    "unconfirmed": lambda user: Address.objects.all().delete(),
    "deactivated": lambda user: User.objects.update(is_active=False),
    "single sign-on": lambda user: Identity.objects.create(user=user, issuer="x", subject="1"),
    "moved": lambda user: User.objects.update(email="other@example.com"),
}


@pytest.mark.parametrize("why", SPOILERS)
def test_the_page_says_the_same_where_no_link_goes(known, client, mailed_link, why):
    usual = words(client.post("/password", {"email": known.email}, follow=True))
    _to, earlier = mailed_link()
    SPOILERS[why](known)
    Address.objects.update(mailed_at=[])
    assert words(client.post("/password", {"email": known.email}, follow=True)) == usual
    assert not any(Address.objects.values_list("mailed_at", flat=True))
    assert ("has been used" in words(choose(earlier))) == (why != "unconfirmed")


def test_a_link_expires(known, mailed_link, settings):
    letters.invite(known, None)
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert "out of date" in words(choose(mailed_link()[1]))


def test_nobody_can_flood_a_mailbox(known, client, mailed_link):
    for _ in range(letters.MOST_AN_HOUR + 3):
        assert client.post("/password", {"email": known.email}).status_code == 302
    assert len(Address.objects.get().mailed_at) == letters.MOST_AN_HOUR


def test_an_invitation_from_the_admin_or_the_command(admin, mailed_link, capsys):
    fields = {"username": "by-page", "email": "by-page@example.com"}
    page = signed_in(admin).post("/admin/auth/user/add/", fields, follow=True)
    assert "A link was mailed to by-page@example.com" in words(page)
    links = [mailed_link()]
    call_command("adduser", "by-command", "--email", "by-command@example.com", "--invite")
    for to, link in [*links, mailed_link()]:
        name = to.partition("@")[0]
        assert not User.objects.get(username=name).has_usable_password()
        choose(link)
        assert signs_in(name, NEW)
    assert AuditEntry.objects.filter(event="account.invited").count() == 2


def test_an_admins_link_confirms_an_address_from_before_there_was_confirming(known, mailed_link):
    Address.objects.all().delete()
    letters.invite(known, None)
    assert not addresses.is_confirmed(known)
    choose(mailed_link()[1])
    assert addresses.is_confirmed(known)
