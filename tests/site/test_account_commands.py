import io

import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import Group, User
from django.core.management import CommandError, call_command

from hitl_site.accounts.tokens import account_for

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def adduser(monkeypatch):
    def add(*args, password="long enough"):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{password}\r\n"))
        call_command("adduser", "--password-stdin", *args)

    return add


def test_an_account_gets_its_groups_and_its_password_as_typed(adduser):
    adduser("lead", "--group=Reviewers", "--group=财务", "--email=a@example.com", password=" x" * 5)
    user = authenticate(username="lead", password=" x" * 5)
    assert {group.name for group in user.groups.all()} == {"Reviewers", "财务"}
    assert (user.email, user.is_superuser, user.is_staff) == ("a@example.com", False, False)


def test_an_admin_may_use_the_admin_pages(adduser):
    adduser("boss", "--admin")
    assert User.objects.filter(is_superuser=True, is_staff=True).count() == 1


def test_a_near_miss_of_a_built_in_group_is_pointed_out(adduser, capsys):
    adduser("lead", "--group=reviewer")
    assert "does not have the rights of “Reviewers”" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("args", "password", "words"),
    [
        (["Reviewer"], "long enough", "already an account named “reviewer”"),
        (["two words"], "long enough", "username"),
        ([""], "long enough", "username"),
        (["lead", "--email=nope"], "long enough", "email"),
        (["lead", "--group= "], "long enough", "group's name"),
        (["lead"], "", "too short"),
    ],
)
def test_a_mistake_adds_nothing(adduser, reviewer, args, password, words):
    with pytest.raises(CommandError, match=words):
        adduser(*args, "--group=finance", password=password)
    assert User.objects.count() == 1
    assert not Group.objects.filter(name="finance").exists()


def test_a_password_that_is_asked_for_must_be_typed_the_same_twice(monkeypatch):
    typed = iter(["long enough", "long enoguh", "long enough", "long enough"])
    monkeypatch.setattr("getpass.getpass", lambda prompt: next(typed))
    with pytest.raises(CommandError, match="differ"):
        call_command("adduser", "lead")
    call_command("adduser", "lead")
    assert authenticate(username="lead", password="long enough")


def test_a_token_is_only_for_an_active_account(reviewer, capsys):
    call_command("token", "reviewer", "--label=laptop")
    assert account_for(capsys.readouterr().out.removesuffix("\n")) == reviewer
    User.objects.update(is_active=False)
    for name, words in {"reviewer": "inactive", "nobody": "no account"}.items():
        with pytest.raises(CommandError, match=words):
            call_command("token", name)
