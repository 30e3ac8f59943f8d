"""Wherever a decision on a batch is shown, it says which call was rejected."""

import re

from django.urls import reverse
from django.utils import timezone

from approvals.delivery.email import sender
from approvals.delivery.models import Mailbox
from tests.agents.bundled import decide_each
from tests.agents.scripts import HELLO
from tests.delivery.servers import text_of
from tests.kinds import paying_agent
from tests.pages import signed_in, words

PAYMENTS = [{"account": name, "amount": 5} for name in ("rent", "<b>房东", "gas")]


def test_pages_lists_and_mail_give_each_calls_verdict_with_its_arguments(
    drive, admin, person, smtp
):
    agent = paying_agent("batched", *PAYMENTS, ran=[])
    run = drive(agent, HELLO, requester=person("asker", "Requesters"))
    item, client = run.item, signed_in(admin)
    decide_each(run, "approve", ("reject", "Paid before."), ("edit", {"amount": 4}))
    assert run.approvals.get().amount == "9"

    for path in (
        f"/inbox/{item.pk}",
        f"/runs/{run.id}",
        reverse("admin:run-history", args=[run.id]),
    ):
        shown = words(client.get(path))
        assert "1. pay Runs Account rent Amount 5" in shown, path
        assert "2. pay Rejected Account <b>房东 Amount 5 Paid before." in shown, path
        assert re.search("3. pay Runs as edited Account gas Amount (5 )?4", shown), path

    rejected = "Rejected: 2. pay (account: <b>房东 · amount: 5)"
    edited = "Runs as edited: 3. pay (account: gas · amount: 4)"
    for path in ("/decided", "/inbox?view=decided"):
        line = f"{rejected}; Runs: 1. pay (account: rent · amount: 5); {edited}"
        assert line in (shown := words(client.get(path))), path
        assert "2 of 3 calls approved" in shown, path

    sender.send_mail()
    Mailbox.objects.update(due_at=timezone.now())
    sender.send_mail()
    [letter] = smtp.take()
    lines = [line.strip() for line in text_of(letter).splitlines()]
    assert lines[lines.index(rejected) + 1] == "Reason: Paid before."
    assert edited in lines
