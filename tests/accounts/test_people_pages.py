"""The admin's pages for people and groups, and the auditor's list of who was in which."""

import pytest
from django.contrib.auth.models import Group, User
from django.utils import timezone

from approvals.audit import memberships
from approvals.delivery.models import Notice
from hitl_site.accounts.services import add_account
from tests.driving import later
from tests.html_forms import find_form
from tests.pages import ORDER, signed_in, words


def save(client, thing, **changes):
    """Posts the page's own form, with these changes. None takes a field out."""
    page = client.get(f"/admin/auth/{thing._meta.model_name}/{thing.pk}/change/")
    fields = dict(find_form(page, button="Save").submit()) | changes
    given = {name: value for name, value in fields.items() if value is not None}
    return client.post(page.request["PATH_INFO"], given, follow=True)


def delete(client, *people):
    keys = [each.pk for each in people]
    fields = {"action": "delete_selected", "_selected_action": keys, "post": "yes"}
    return client.post("/admin/auth/user/", fields, follow=True)


def test_the_forms_offer_nothing_that_grants_nothing(admin, reviewer):
    client = signed_in(admin)
    for path in [f"user/{reviewer.pk}/change/", "user/add/", "user/", "group/add/"]:
        page = client.get(f"/admin/auth/{path}").text.lower()
        assert not any(word in page for word in ["staff", "permissions", "superuser status"])


def test_leavers_are_listed_apart(admin, reviewer, reviewer2):
    client = signed_in(admin)
    save(client, reviewer2, is_active=None)
    assert "reviewer2" not in words(client.get("/admin/auth/user/"))
    assert "reviewer2 - Reviewers Nothing: they have left" in words(
        client.get("/admin/auth/user/?standing=left")
    )
    assert "sends elsewhere 1" in words(client.get("/admin/auth/group/"))


@pytest.mark.parametrize(
    "remove",
    [
        lambda client, user: save(client, user, is_superuser=None),
        lambda client, user: save(client, user, is_active=None),
        lambda client, user: client.post(f"/admin/auth/user/{user.pk}/delete/", {"post": "yes"}),
        delete,
    ],
)
def test_the_last_admin_stays_one(admin, make_user, remove):
    admins = User.objects.filter(is_superuser=True, is_active=True)
    other = make_user("other", admin=True)
    admins.filter(pk=other.pk).update(is_active=False)
    assert "would leave no active admin" in words(remove(signed_in(admin), admin))
    assert list(admins) == [admin]
    other.save()
    remove(signed_in(admin), admin)
    assert list(admins.all()) == [other]


def test_someone_who_has_had_mail_and_has_decided_can_be_deleted(admin, reviewer, drive):
    User.objects.filter(pk=reviewer.pk).update(email="r@example.com")
    run = drive("order_risk", ORDER)
    item, run.user = run.item, reviewer
    run.decide("approve")
    assert Notice.objects.filter(user=reviewer).exists()
    delete(signed_in(admin), reviewer)
    assert (User.objects.count(), item.decisions.get().by) == (1, "reviewer")


def test_saving_a_group_undoes_no_change_made_since_its_page_was_opened(
    admin, reviewer, outsider, make_user
):
    group, client = Group.objects.get(name="Reviewers"), signed_in(admin)
    path = f"/admin/auth/group/{group.pk}/change/"
    shown = dict(find_form(client.get(path), button="Save").submit())
    make_user("late", "Reviewers")
    client.post(path, shown | {"members": [outsider.pk]})
    assert sorted(group.user_set.values_list("username", flat=True)) == ["late", "outsider"]


def test_auditors_see_who_was_in_which_group_and_when(admin, auditor):
    client, person = signed_in(admin), User(username="first-name")
    add_account(person, ["finance"])
    finance, reviewers = (Group.objects.get(name=name) for name in ("finance", "Reviewers"))
    steps = [
        (finance, {"name": "treasury"}),
        (person, {"username": "mover", "groups": [reviewers.pk]}),
        (person, {"is_active": None}),
        (person, {"is_active": "on", "is_superuser": "on"}),
        (reviewers, {"members": []}),
    ]
    for day, (thing, changes) in enumerate(steps, 1):
        with later(days=day):
            save(client, thing, **changes)
    today = timezone.now().date()
    found = [
        (
            each.group,
            *(entry and (entry.at.date() - today).days for entry in (each.began, each.ended)),
        )
        for each in memberships.spells()
        if each.person == "mover"
    ]
    assert found == [("", 4, None), ("Reviewers", 2, 3), ("Reviewers", 4, 5), ("treasury", 0, 2)]

    def listed(**filters):
        return words(signed_in(auditor).get("/audit/members", filters))

    assert "Auditors auditor Not recorded Still a member" in listed()
    assert "treasury mover" in listed(day=today)
    assert "Reviewers mover" not in listed(day=today)
    assert "Nobody matches" in listed(group="admins", person="mover", day=today)


def test_the_last_admin_cannot_switch_their_password_off(admin):
    fields = {"usable_password": "false", "unset-password": "1"}
    assert (
        signed_in(admin).post(f"/admin/auth/user/{admin.pk}/password/", fields).status_code == 200
    )
    assert User.objects.get().has_usable_password()
