import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User

from approvals.models import AuditEntry, Order, OrderRules, Policy
from approvals.policies.editing import save_policy
from hitl_site import demo
from hitl_site.examples.samples import SAMPLES
from tests.pages import signed_in, words
from workflows.models import Run

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def only_orders(settings):
    settings.HITL_GRAPHS = {"order_risk": settings.HITL_GRAPHS["order_risk"]}


def test_the_printed_password_signs_in_each_role_and_orders_wait(work):
    password = demo.prepare_demo().rpartition(" ")[2]
    users = [authenticate(username=name, password=password) for name in demo.ACCOUNTS]
    assert {user.username: [group.name for group in user.groups.all()] for user in users} == {
        "admin": [],
        "auditor": ["Auditors"],
        "finance": ["finance"],
        "finance2": ["finance"],
        "requester": ["Requesters"],
        "reviewer": ["Reviewers"],
        "reviewer2": ["Reviewers"],
    }
    assert [user.username for user in users if user.is_superuser] == ["admin"]
    work()
    assert {run.status for run in Run.objects.all()} == {"waiting", "done"}
    item = Run.objects.get(key="ORD-001").approvals.get()
    assert (item.amount, item.currency) == ("50000", "CNY")


def test_the_audit_trail_has_the_demos_accounts_and_its_own_group():
    demo.prepare_demo()
    assert AuditEntry.objects.filter(event="account.created").count() == len(demo.ACCOUNTS)
    assert AuditEntry.objects.filter(event="group.created").count() == 1


def test_a_second_start_says_the_same_and_brings_nothing_back():
    assert demo.prepare_demo() == demo.prepare_demo()
    User.objects.filter(username="admin").delete()
    Run.objects.all().delete()
    Policy.objects.all().delete()
    names = "reviewer, reviewer2, finance, finance2, requester, auditor"
    assert f"Sign in as: {names}\n" in demo.prepare_demo()
    assert (User.objects.count(), Run.objects.count(), Policy.objects.count()) == (6, 0, 0)


def test_orders_above_50000_need_two_from_finance(work):
    demo.prepare_demo()
    work()
    (at_the_limit,) = Run.objects.get(key="ORD-001").approvals.get().rules
    (above,) = Run.objects.get(key="ORD-003").approvals.get().rules
    assert (list(at_the_limit.groups.values()), at_the_limit.needed) == (["Reviewers"], 1)
    assert (list(above.groups.values()), above.needed) == (["finance"], 2)


def test_the_demo_adds_no_policy_beside_the_users_own():
    save_policy("ours", {"workflow": "order_risk", "order": 5})
    demo.prepare_demo()
    assert [policy.name for policy in Policy.objects.all()] == ["ours"]


def test_an_existing_account_is_neither_changed_nor_used(make_user):
    before = list(User.objects.filter(pk=make_user("requester").pk).values())
    assert "requester" not in demo.prepare_demo() + demo.prepare_demo()
    assert list(User.objects.filter(username="requester", groups=None).values()) == before
    assert {run.requester for run in Run.objects.all()} == {None}


def test_a_start_that_was_cut_off_is_completed_by_the_next(monkeypatch):
    def cut_off(*args, **options):
        real(*args, **options)
        raise KeyboardInterrupt

    real = demo.start_run
    with monkeypatch.context() as patch:
        patch.setattr(demo, "start_run", cut_off)
        with pytest.raises(KeyboardInterrupt):
            demo.prepare_demo()
    demo.prepare_demo()
    samples = Run.objects.filter(requester__username="requester", key__startswith="ORD-")
    assert samples.count() == len(SAMPLES["order_risk"])


def test_only_served_workflows_get_samples(settings):
    settings.HITL_GRAPHS = {}
    demo.prepare_demo()
    assert not Run.objects.exists()


def test_samples_that_a_users_workflow_of_the_same_name_refuses_are_skipped(settings):
    settings.HITL_GRAPHS = {"order_risk": "hitl_site.examples.ask:graph"}
    assert "reviewer" in demo.prepare_demo()
    assert not Run.objects.exists()


def test_its_first_order_shows_rules_and_history(work):
    demo.prepare_demo()
    work()
    fates = dict(Order.objects.values_list("order_id", "outcome"))
    assert {fates[each] for each in fates if each.startswith("PAST")} == {"passed"}
    assert (fates["ORD-008"], fates["ORD-009"]) == ("blocked", "held")
    item = Run.objects.get(key="ORD-001").approvals.get()
    page = words(signed_in(User.objects.get(username="reviewer")).get(f"/inbox/{item.pk}"))
    for said in ("6.4 times this customer's largest order", "Related orders", "Earlier orders 8"):
        assert said in page


def test_the_demo_gives_no_rules_to_a_desk_that_has_orders(drive):
    drive("order_risk", {"order_id": "ours", "amount": 5})
    demo.prepare_demo()
    assert not OrderRules.objects.exists()
