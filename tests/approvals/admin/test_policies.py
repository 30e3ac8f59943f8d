"""The admin's form for policies, and the audit of what admins and commands do to accounts."""

import io

from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command

from approvals.models import AuditEntry, Policy
from approvals.policies.editing import describe, save_policy
from hitl_site import cli
from tests.html_forms import find_form
from tests.pages import signed_in, words
from workflows.lib import strict_json

POLICIES = "/admin/approvals/policy/"
TYPED = {
    "name": "big",
    "workflow": "order_risk",
    "when-0-field": "amount",
    "when-0-value": "50,000.00",
}


def save(client, url, changes=None):
    return client.post(url, find_form(client.get(url), button="Save").submit(changes), follow=True)


def trail():
    return list(AuditEntry.objects.values_list("event", "actor", "route"))


def test_a_typed_policy_is_saved_and_audited(admin, make_user):
    make_user("lead", "leads", "finance")
    more = {"groups": "finance", "approvals_needed": 2, "due_in": "1.5", "on_due": "escalate"}
    more |= {"escalate_to": "leads", "workflow": "later"}
    page = save(signed_in(admin), f"{POLICIES}add/", TYPED | more)
    assert "No workflow named “later” is served now" in words(page)
    saved = describe(Policy.objects.get())
    assert strict_json.dumps(saved["when"]) == '[{"field":"amount","op":">","value":50000}]'
    assert (saved["groups"], saved["approvals_needed"]) == (["finance"], 2)
    assert (saved["due_in"], saved["on_due"]) == (5400, {"escalate_to": ["leads"]})
    assert trail() == [("policy.saved", "admin", "admin")]


def test_each_fault_is_shown_beside_its_field_and_nothing_is_saved(admin):
    save_policy("taken", {"workflow": "ask"})
    client = signed_in(admin)
    for changes, field, said in [
        ({"when-0-value": "10.500"}, "when-0-value", "could mean 10500 or 10.5"),
        ({"when-0-value": "10.500", "when-0-type": "text"}, "when-0-type", "compares numbers"),
        ({"when-0-op": "=", "when-0-type": "boolean"}, "when-0-value", "true or false"),
        ({"when-0-value": "1\n2"}, "when-0-value", "one line"),
        ({"when-0-field": ""}, "when-0-field", "required"),
        ({"when-0-field": "x" * 201}, "when-0-field", "200"),
        ({"when-0-op": "in", "when-0-type": "json", "when-0-value": "1"}, "when-0-value", "list"),
        ({"name": "taken"}, "name", "already"),
        ({"name": "a/b"}, "name", "slash"),
        ({"groups": None}, "groups", "required"),
        ({"approvals_needed": 101}, "approvals_needed", "100"),
        ({"due_in": "1.000"}, "due_in", "could mean"),
        ({"due_in": "-1"}, "due_in", "greater than 0"),
        ({"due_in": "1", "on_due": "escalate"}, "escalate_to", "required"),
        ({"on_due": "action"}, "on_due", "needs a due time"),
    ]:
        page = save(client, f"{POLICIES}add/", TYPED | changes)
        assert said in words(page.text.partition(f'id="id_{field}_error"')[2].split("</ul>")[0])
        assert find_form(page, id="policy")["workflow"].value == "order_risk"
    assert Policy.objects.count() == 1


def test_saving_untouched_keeps_every_value_and_its_type(admin):
    values = ["007", 7, 10.125, -1.5e-9, 1e300, True, "true", None, "", " a\n", "中文"]
    when = [{"field": "f", "op": "=", "value": value} for value in values[:4] + values[5:]]
    when += [{"field": "f", "op": "in", "value": v} for v in (values, ["a", "b,c"], [1, 2.125])]
    when += [{"field": "f", "op": "<", "value": "0.12345678901234567890123"}]
    on_due = {"action": "submit", "value": {"ok": False}}
    policy = save_policy(
        "odd", {"workflow": "ask", "when": when, "due_in": 0.125, "on_due": on_due}
    )
    before = strict_json.dumps(describe(policy))
    assert "Saved" in words(save(signed_in(admin), f"{POLICIES}{policy.pk}/change/"))
    assert strict_json.dumps(describe(Policy.objects.get())) == before


def test_conditions_and_policies_are_removed_and_each_removal_is_audited(admin):
    when = [{"field": name, "op": "=", "value": 1} for name in "ab"]
    one, two = (save_policy(name, {"workflow": "ask", "when": when}) for name in ("one", "two"))
    client = signed_in(admin)
    save(client, f"{POLICIES}{one.pk}/change/", {"when-0-DELETE": "on"})
    assert Policy.objects.get(name="one").when == when[1:]
    client.post(f"{POLICIES}{one.pk}/delete/", {"post": "yes"})
    client.post(POLICIES, {"action": "delete_selected", "_selected_action": two.pk, "post": "yes"})
    assert not Policy.objects.exists()
    assert trail()[-2:] == [("policy.deleted", "admin", "admin")] * 2


def test_only_superusers_change_policies_whatever_djangos_permissions(auditor):
    user, policy = auditor, save_policy("one", {"workflow": "ask"})
    User.objects.update(is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__endswith="_policy"))
    client, own = signed_in(user), f"{POLICIES}{policy.pk}"
    assert [client.get(url).status_code for url in (POLICIES, f"{own}/change/")] == [200, 200]
    for url in (f"{POLICIES}add/", f"{own}/change/", f"{own}/delete/"):
        assert client.post(url, {**TYPED, "post": "yes"}).status_code == 403
    assert len(trail()) == 1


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
