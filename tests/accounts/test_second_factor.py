"""An authenticator app's code, after the password."""

import re

import pyotp
import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from approvals.models import AuditEntry
from hitl_site.models import SecondFactor
from tests.driving import later
from tests.fixtures import PASSWORD
from tests.pages import signed_in, words


def app_for(page):
    return pyotp.TOTP(re.search(r'id="key"[^>]*>(\w+)<', page.text)[1])


def recovery_codes(page):
    return re.findall(r"<li><code>([\w-]+)</code>", page.text)


def after_password(then=""):
    client = Client()
    fields = {"username": "reviewer", "password": PASSWORD, "next": then}
    assert client.post("/login", fields).url == "/login/code"
    assert not is_in(client)
    return client


def is_in(client):
    return client.get("/inbox").status_code == 200


def passes(code):
    (client := after_password()).post("/login/code", {"code": code})
    return is_in(client)


@pytest.fixture
def enrolled(reviewer):
    client = signed_in(reviewer)
    app = app_for(client.get("/account/second-factor"))
    with later(minutes=-5):
        fields = {"code": app.at(timezone.now()), "password": PASSWORD}
        return client, app, recovery_codes(client.post("/account/second-factor", fields))


def test_setting_up_needs_the_password_and_a_code_and_ends_other_sessions(reviewer):
    here, there = signed_in(reviewer), signed_in(reviewer)
    app = app_for(here.get("/account/second-factor"))
    right = {"code": app.now(), "password": PASSWORD}
    for wrong in [{"code": "12345"}, {"password": "a guess"}, {"code": "六六六六六六"}]:
        page = here.post("/account/second-factor", right | wrong)
        assert (page.status_code, app_for(page).secret) == (422, app.secret)
    assert not SecondFactor.objects.exists()
    codes = recovery_codes(here.post("/account/second-factor", right))
    assert (len(set(codes)), is_in(here), is_in(there)) == (10, True, False)
    assert here.post("/account/second-factor", right).url == "/account"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {SecondFactor._meta.db_table}")
        stored = str(cursor.fetchall())
    assert not any(each in stored for each in [app.secret, codes[0].replace("-", "")])


def test_each_code_works_once(enrolled):
    _client, app, codes = enrolled
    code, client = app.now(), after_password("/decided")
    assert client.post("/login/code", {"code": f"{code[:3]} {code[3:]}"}).url == "/decided"
    assert [is_in(client), passes(code)] == [True, False]
    assert [passes(codes[0].upper()), passes(codes[0]), passes(codes[1])] == [True, False, True]
    assert "Recovery codes left: 8" in words(client.get("/account"))


def test_wrong_codes_pause_the_account_from_every_address(enrolled):
    _client, app, _codes = enrolled
    for number in range(5):
        after_password().post("/login/code", {"code": "0"}, REMOTE_ADDR=f"192.0.2.{number}")
    assert "Too many wrong codes" in words(
        after_password().post("/login/code", {"code": app.now()})
    )
    assert AuditEntry.objects.last().event == "account.codes_paused"
    with later(minutes=16):
        assert passes(app.at(timezone.now()))


def test_the_half_way_state_ends_with_time_or_a_new_password(enrolled, reviewer):
    _client, _app, codes = enrolled
    slow, overtaken = after_password(), after_password()
    with later(minutes=16):
        assert slow.post("/login/code", {"code": codes[0]}).url == "/login"
    reviewer.set_password("a new long phrase")
    reviewer.save()
    assert overtaken.post("/login/code", {"code": codes[0]}).url == "/login"
    assert Client().post("/login/code", {"code": codes[0]}).url == "/login"


def test_when_required_nobody_gets_in_without_one(reviewer, admin, settings):
    earlier = signed_in(reviewer)
    settings.REQUIRES_SECOND_FACTOR = True
    settings.AUTHENTICATION_BACKENDS = [
        "hitl_site.accounts.throttle.Throttle",
        "hitl_site.accounts.backends.PasswordAndCode",
    ]
    assert not is_in(earlier)
    client = after_password()
    page = client.post("/login/code", {"code": app_for(client.get("/login/code")).now()})
    assert (len(recovery_codes(page)), is_in(client)) == (10, True)
    assert client.post("/account/no-second-factor", {"password": PASSWORD}).status_code == 409

    action = {"action": "remove_second_factor", "_selected_action": reviewer.pk}
    signed_in(admin).post("/admin/auth/user/", action)
    assert (is_in(client), AuditEntry.objects.last().actor) == (False, "admin")
    assert "Set up your second factor" in words(after_password().get("/login/code"))


def test_switching_off_needs_the_password(enrolled):
    client, _app, _codes = enrolled
    for password, stays in [("a guess", True), (PASSWORD, False)]:
        client.post("/account/no-second-factor", {"password": password})
        assert (SecondFactor.objects.exists(), is_in(client)) == (stays, True)
