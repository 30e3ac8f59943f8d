"""What a provider's claims do to an account. tests/browser has the sign-in itself."""

import os
from dataclasses import replace
from unittest import mock

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured

from approvals.models import AuditEntry
from hitl_site.accounts import addresses
from hitl_site.accounts.identities import account_for
from hitl_site.config import sign_in
from tests.accounts.test_people_pages import save
from tests.fixtures import PASSWORD
from tests.pages import signed_in
from workflows.errors import Forbidden

PROVIDER = sign_in.Provider("https://id.example.com", "desk", "secret")
pytestmark = pytest.mark.usefixtures("transactional_db")


def rights(user):
    return sorted(user.groups.values_list("name", flat=True)) + ["admin"] * user.is_superuser


def test_only_issuer_and_subject_find_an_account(admin):
    User.objects.update(email="a@example.com")
    claims = {"sub": "1", "preferred_username": "Admin", "email": "a@example.com"}
    first = account_for(PROVIDER, claims | {"email_verified": True})
    assert (first.username, rights(first), addresses.is_confirmed(first)) == ("Admin-2", [], True)
    assert account_for(PROVIDER, {"sub": "1", "preferred_username": "renamed"}) == first
    second = account_for(replace(PROVIDER, issuer="https://other.example.com"), claims)
    assert (second.username, second.email, second.has_usable_password()) == ("Admin-3", "", False)


def test_a_deleted_persons_name_is_not_given_again(drive, admin):
    drive("ask", {"title": "Pay?", "details": {}}).decide("approve")
    admin.delete()
    assert account_for(PROVIDER, {"sub": "admin"}).username == "admin-2"


@pytest.mark.parametrize(
    ("claim", "options", "expected"),
    [
        (["Reviewers", "unknown", "admin", 5, ["Auditors"]], {}, ["Reviewers"]),
        ("Auditors", {}, ["Auditors"]),
        (None, {}, []),
        ({"Reviewers": True}, {}, []),
        (["risk", "Auditors"], {"group_map": {"risk": "Reviewers"}}, ["Reviewers"]),
        (["ops"], {"admin_group": "ops"}, ["admin"]),
        ("devops", {"admin_group": "ops"}, []),
    ],
)
def test_groups_follow_the_claim(claim, options, expected):
    provider = replace(PROVIDER, **options)
    account_for(provider, {"sub": "1", "groups": ["Requesters", "ops"]})
    user = account_for(provider, {"sub": "1", "groups": claim, "is_superuser": True})
    assert rights(user) == expected
    entry = AuditEntry.objects.last()
    assert (entry.event, entry.data["source"]) == ("account.changed", PROVIDER.issuer)


def test_a_leaver_stays_out():
    User.objects.filter(pk=account_for(PROVIDER, {"sub": "1"}).pk).update(is_active=False)
    with pytest.raises(Forbidden, match="deactivated"):
        account_for(PROVIDER, {"sub": "1", "groups": ["Reviewers"]})


def test_an_admin_links_an_account_which_then_has_no_password(admin, reviewer, settings, client):
    settings.HITL_OIDC = PROVIDER
    save(signed_in(admin), reviewer, subject="42")
    assert account_for(PROVIDER, {"sub": "42"}) == reviewer
    reviewer.save()  # Even if the old password came back.
    assert client.post("/login", {"username": "reviewer", "password": PASSWORD}).status_code == 200


WHOLE = {"ISSUER": "https://id.example.com/", "CLIENT_ID": "desk", "CLIENT_SECRET": "secret"}


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"CLIENT_SECRET": ""}, "HITL_OIDC_CLIENT_SECRET"),
        ({"ISSUER": "http://id.example.com"}, "HITL_OIDC_ISSUER"),
        ({"GROUP_MAP": "risk=Reviewers"}, "HITL_OIDC_GROUP_MAP"),
    ],
)
def test_a_wrong_variable_is_named(given, named):
    variables = {f"HITL_OIDC_{name}": value for name, value in (WHOLE | given).items()}
    with mock.patch.dict(os.environ, variables), pytest.raises(ImproperlyConfigured, match=named):
        sign_in.provider()


def test_no_slip_weakens_the_sign_in_or_shuts_everyone_out(monkeypatch):
    monkeypatch.setenv("HITL_SECOND_FACTOR", "yes")
    monkeypatch.setenv("HITL_PASSWORDS", "off")
    with pytest.raises(ImproperlyConfigured, match="optional or required"):
        sign_in.requires_second_factor()
    with pytest.raises(ImproperlyConfigured, match="nobody could sign in"):
        sign_in.takes_passwords(None)
