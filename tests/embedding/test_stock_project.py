"""The manual's steps and sample, in a project with nothing but Django's defaults."""

import re

import pytest

from tests.embedding.host import SQLITE_TESTS, samples
from tests.html_forms import submit
from tests.support import eventually

ASKED = """
def asked(workflow="refund", key=None):
    refund = Refund.objects.create(amount=120)
    run = services.start_run(workflow, {"refund_id": refund.pk}, key=key or refund.pk)
    return refund, run, eventually(Approval.objects.filter(run=run).first)

def reached(run, status):
    eventually(lambda: services.get_outcome(run).status == status)
    return services.get_outcome(run)

def books(refund):
    return Refund.objects.values_list("paid", "closed").get(pk=refund.pk)

def refusal(call, *args, **options):
    try:
        call(*args, **options)
    except services.Refused as error:
        return str(error)

reviewer = person("reviewer@example.com")
"""


@pytest.fixture(scope="module")
def shop(make_host):
    host = make_host().set_up("shop")
    host.worker()
    return host


def test_the_code_comes_from_the_wheel_and_the_site_is_never_loaded(shop):
    file, loaded = shop.python(
        ASKED + "asked()\nresult = services.__file__, [m for m in sys.modules if 'hitl_site' in m]"
    )
    assert file.startswith(str(shop.wheel))
    assert loaded == []


def test_a_view_starts_a_run_and_reads_its_outcome_under_wsgi(shop):
    server = shop.runserver()
    with shop.signed_in("clerk") as clerk, shop.signed_in("reviewer") as reviewer:
        status = submit(clerk, clerk.get("/refunds/new"), "Ask", amount="49.90").url
        search = {"q": "49.90"}
        link = eventually(
            lambda: re.search(
                r"/desk/inbox/[\da-f-]{36}", reviewer.get("/desk/inbox", params=search).text
            )
        )[0]
        assert clerk.get(link).status_code == 404
        assert clerk.get(status).json()["status"] == "waiting"
        submit(reviewer, reviewer.get(link), "Approve")
        assert clerk.get(status).json()["by"] == []  # It can still be undone.
        eventually(lambda: clerk.get(status).json()["status"] == "done")
        assert clerk.get(status).json() == {
            "status": "done",
            "by": ["reviewer@example.com"],
            "paid": "49.90",
            "closed": True,
        }
    assert "Traceback" not in server.log


def test_the_manuals_test_passes_under_djangos_runner(shop):
    if not shop.postgres:
        assert samples()[SQLITE_TESTS] in shop.manage("test", "shop", check=False).stderr
        shop.append("mysite/settings.py", samples()[SQLITE_TESTS])
    assert "Ran 1 test" in shop.manage("test", "shop", "--noinput").stderr


def test_our_models_need_no_migration_there(shop):
    assert "No changes" in shop.manage("makemigrations", "--check", "--dry-run").stdout


def test_a_rolled_back_transaction_leaves_nothing_and_a_refusal_leaves_it_usable(shop):
    rolled_back, refusals, kept, same = shop.python(
        ASKED
        + """
from approvals.models import AuditEntry
with transaction.atomic():
    lost = services.start_run("refund", {"refund_id": 0}, key="lost")
    transaction.set_rollback(True)
refund, run, item = asked(key="taken")
with transaction.atomic():
    refusals = [
        refusal(services.start_run, "refund", {"refund_id": 0}, key="taken"),
        refusal(services.start_run, "refund", {"refund_id": "one"}),
        refusal(services.start_run, "refnud", {}),
        refusal(services.get_outcome, "no id"),
        refusal(services.decide, item.pk, person("clerk@example.com"), "approve"),
        refusal(services.decide, item.pk, None, "approve"),
        refusal(services.decide, "no id", reviewer, "approve"),
    ]
    kept = Refund.objects.create(amount=1)
result = (
    [services.find_run("refund", "lost"), AuditEntry.objects.filter(run_id=lost.pk).count()],
    refusals,
    Refund.objects.filter(pk=kept.pk).exists(),
    services.start_run("refund", {"refund_id": refund.pk}, key="taken") == run,
)
"""
    )
    assert (rolled_back, kept, same) == ([None, 0], True, True)
    said = ["already belongs", "refund_id", "no workflow named", "no such run", "no such"]
    said += ["signed in", "its id"]
    for refusal, words in zip(refusals, said, strict=True):
        assert words in refusal


def test_the_outcome_names_each_decision_and_the_signal_comes_for_either_ending(shop):
    vote, state, paid, cancelled, withdrawn = shop.python(
        ASKED
        + """
(first, run, item), (second, other, other_item) = asked(), asked()
from decimal import Decimal
edit = {"amount": Decimal("99.50")}
services.decide(item, reviewer, "edit", edit, comment="Less postage", version="1")
outcome = reached(run, "done")
services.cancel_run(other.pk, reason="Asked twice", by=reviewer)
other_item.refresh_from_db()
result = vars(outcome.decisions[0]), outcome.state, books(first), books(second), other_item.status
"""
    )
    assert vote.pop("at")
    assert vote == {
        "node": "review",
        "by": "reviewer@example.com",
        "action": "edit",
        "value": {"amount": "99.50"},
        "comment": "Less postage",
    }
    assert state["approved"] is True
    assert (paid, cancelled, withdrawn) == (["99.50", True], [None, True], "cancelled")


def test_a_run_does_not_end_while_its_receiver_raises(shop):
    cancelling, error, failed, retried = shop.python(
        ASKED
        + """
from pathlib import Path
from workflows.runs.control import retry_run
refund, run, item = asked(key="books")
(switch := Path("fail-books")).touch()
try:
    services.cancel_run(run)
except RuntimeError:
    cancelling = services.get_outcome(run).status, books(refund)
services.decide(item.pk, reviewer, "approve")
error, failed = reached(run, "failed").error, books(refund)
switch.unlink()
retry_run(run.pk)
reached(run, "done")
result = cancelling, error, failed, books(refund)
"""
    )
    assert cancelling == ["waiting", [None, False]]
    assert "The books are closed." in error
    assert (failed, retried) == (["120.00", False], ["120.00", True])


def test_async_nodes_use_the_projects_models_side_by_side(shop):
    paid = shop.python(
        ASKED
        + """
started = [asked("async") for _ in range(3)]
for (_, _, item), action in zip(started, ["approve", "reject", "approve"]):
    services.decide(item.pk, reviewer, action)
result = [reached(run, "done") and books(refund)[0] for refund, run, _ in started]
"""
    )
    assert paid == ["120.00", "0.00", "120.00"]
