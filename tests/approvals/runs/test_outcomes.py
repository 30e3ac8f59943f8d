"""Lists of runs say what was decided, for how much, and who cancelled."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.models import Approval
from approvals.runs import actions as run_actions
from approvals.runs import forks
from approvals.services import decide
from tests.driving import Driven
from tests.pages import ORDER, asking, signed_in, words
from workflows.history import timeline

ADMIN = "/admin/workflows/run/"
REVIEW = {"type": "approval_required", "order_id": "1", "amount": 70, "currency": "GBP"}


def line(client, run, path="/runs"):
    [row] = [each for each in client.get(path).text.split("<tr")[1:] if str(run.id) in each]
    return words("<tr" + row.partition("</tr>")[0])


def fork_at_the_end(admin, run, values):
    last = list(timeline.read_all(run.id))[-1].id
    return Driven(forks.fork(admin, run.id, last, values), admin).work()


def test_orders_show_their_outcome_amount_and_who_cancelled(drive, admin, reviewer):
    approved = drive("order_risk", ORDER).decide("approve")
    rejected = drive("order_risk", ORDER | {"currency": "gbp"}).decide("reject", "No")
    cancelled = drive("order_risk", ORDER)
    run_actions.cancel(reviewer, cancelled.id, "<Duplicate>")
    expected = {
        approved: "Approved CN¥50,000.00",
        rejected: "Rejected £50,000.00",
        drive("order_risk", ORDER | {"amount": "5"}): "Done CN¥5.00",
        drive("order_risk", ORDER): "Waiting CN¥50,000.00",
        # That the fork was allowed to start is not its outcome.
        fork_at_the_end(admin, rejected, {"amount": "7"}).decide("approve"): "Done £7.00",
    }
    client = signed_in(admin)
    for run, shown in expected.items():
        outcome, amount = shown.split()
        assert f"{amount} {outcome}" in line(client, run)
        assert shown in line(client, run, ADMIN)
        assert ("Fork" in line(client, run)) == bool(run.forked_from_id)
        page = client.get(f"/runs/{run.id}").text
        assert re.search(r'class="badge.*?<span>(\w+)', page.partition("<h1>")[2])[1] == outcome
        assert f"Amount {amount}" in words(page)
    assert "<Duplicate> CN¥50,000.00 Cancelled by reviewer" in line(client, cancelled)
    assert "Cancelled by reviewer" in line(client, cancelled, ADMIN)
    assert "Cancelled by reviewer <Duplicate>" in words(client.get(f"/runs/{cancelled.id}"))


@pytest.mark.parametrize(
    ("payloads", "answers", "shown"),
    [
        ([REVIEW, REVIEW], [("reject", "No"), ("approve",)], "£70.00 1 of 2 rejected"),
        ([REVIEW, "Why?"], [("approve",), ("submit", "Because")], "£70.00 Answered"),
    ],
)
def test_several_answers_in_any_workflow_are_summed_up(drive, admin, payloads, answers, shown):
    run = drive(asking(*payloads))
    for answer in answers:
        run.decide(*answer)
    assert shown in line(signed_in(admin), run)


def test_an_item_that_one_may_not_see_gives_no_outcome_or_amount(drive, reviewer, admin):
    run = drive(asking(REVIEW, REVIEW | {"amount": 999}))
    decide(run.item.pk, reviewer, "approve")
    hidden = run.work().item
    run.decide("reject", "No")
    Approval.objects.filter(pk=hidden.pk).update(admins_only=True)
    assert "£70.00 Done" in line(signed_in(reviewer), run)
    assert "£999.00 1 of 2 rejected" in line(signed_in(admin), run)


def test_a_longer_list_takes_no_more_queries(drive, admin):
    client = signed_in(admin)

    def add_and_count():
        drive("order_risk", ORDER).decide("approve")
        run_actions.cancel(admin, drive("order_risk", ORDER).id)
        with CaptureQueriesContext(connection) as queries:
            client.get("/runs")
            client.get(ADMIN)
        return len(queries)

    assert add_and_count() == add_and_count()
