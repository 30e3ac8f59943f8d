"""What admins and commands do to accounts and groups, and its audit."""

import io

import pytest
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.core.management import call_command

from approvals.models import AuditEntry, Policy
from approvals.policies.editing import delete_policy, describe, save_policy
from hitl_site import cli
from tests.html_forms import find_form
from tests.pages import signed_in, words


def save(client, url, changes=None):
    return client.post(url, find_form(client.get(url), button="Save").submit(changes), follow=True)


def trail():
    return list(AuditEntry.objects.values_list("event", "actor", "route"))


def test_changes_to_users_and_groups_in_the_admin_are_audited(admin, reviewer):
    client, user, secret = signed_in(admin), f"/admin/auth/user/{reviewer.pk}", "a new long secret"
    save(client, "/admin/auth/group/add/", {"name": "finance"})
    group = Group.objects.get(name="finance")
    save(client, f"{user}/change/", {"groups": group.pk, "is_active": None})
    for again in ("mistyped", secret):
        client.post(f"{user}/password/", {"password1": secret, "password2": again})
    stored = User.objects.get(pk=reviewer.pk).password
    client.post(f"/admin/auth/group/{group.pk}/delete/", {"post": "yes"})
    client.post(f"{user}/delete/", {"post": "yes"})

    events = "group.created account.changed account.password_changed group.deleted account.deleted"
    assert trail() == [(event, "admin", "admin") for event in events.split()]
    data = list(AuditEntry.objects.values_list("data", flat=True))
    assert data[1]["changes"] == {
        "is_active": {"from": True, "to": False},
        "groups": {"from": ["Reviewers"], "to": ["finance"]},
    }
    assert (data[3]["members"], data[4]["account"]) == (["reviewer"], "reviewer")
    assert secret not in str(data)
    assert stored not in str(data)
    assert client.get("/admin/password_change/").url == "/account"


def test_commands_are_audited_as_such_and_without_secrets(transactional_db, monkeypatch, capsys):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")  # So that it is put back.
    monkeypatch.setattr(cli.django, "setup", lambda: None)
    monkeypatch.setattr(cli, "execute_from_command_line", lambda argv: call_command(*argv[1:]))
    monkeypatch.setattr("sys.stdin", io.StringIO("a long secret\n"))
    monkeypatch.setattr("getpass.getpass", lambda prompt: "another long secret")
    cli.run(["adduser", "clerk", "--group", "finance", "--password-stdin"])
    cli.run(["changepassword", "clerk"])
    cli.run(["token", "clerk"])

    events = "group.created account.created account.password_changed token.created"
    assert trail() == [(event, "", "command") for event in events.split()]
    data = list(AuditEntry.objects.values_list("data", flat=True))
    assert data[1]["groups"] == ["finance"]
    for secret in ("secret", User.objects.get().password, capsys.readouterr().out.split()[-1]):
        assert secret not in str(data)


def test_a_group_that_a_policy_names_cannot_be_deleted(admin):
    stage = {"groups": ["cfo"], "due_in": 5, "on_due": {"escalate_to": ["board"]}}
    save_policy("chain", {"workflow": "ask", "stages": [stage]})
    save_policy("plain", {"workflow": "other", "groups": ["finance"]})
    for name, policy in {"cfo": "chain", "board": "chain", "finance": "plain"}.items():
        url = f"/admin/auth/group/{Group.objects.get(name=name).pk}/delete/"
        assert f"Use by a policy: {policy}" in words(signed_in(admin).post(url, {"post": "yes"}))
    delete_policy("plain")
    Group.objects.filter(name="finance").delete()
    Group.objects.filter(name="cfo").update(name="chief")
    assert describe(Policy.objects.get())["stages"][0]["groups"] == ["chief"]


def test_a_group_that_gives_a_role_keeps_its_name(admin):
    group, client = Group.objects.get(name="Reviewers"), signed_in(admin)
    client.post(f"/admin/auth/group/{group.pk}/change/", {"name": "Team"})
    assert client.post(f"/admin/auth/group/{group.pk}/delete/", {"post": "yes"}).status_code == 403
    group.name = "Team"
    for attempt in (group.save, group.delete):
        with pytest.raises(PermissionDenied):
            attempt()
    assert Group.objects.get(pk=group.pk).name == "Reviewers"
