"""Who is mailed what, through a real SMTP server."""

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils import timezone
from langgraph.types import interrupt

from approvals.delivery.cleanup import tidy_outbox
from approvals.delivery.email import message as letters
from approvals.delivery.email import sender
from approvals.delivery.links import remember_address
from approvals.delivery.models import Mailbox, Notice
from approvals.inbox import claims, discussion
from approvals.inbox.deadlines import fire_due
from approvals.inbox.undo import undo
from approvals.policies.editing import save_policy
from approvals.services import decide
from hitl_site.accounts.services import set_mail
from tests.approvals.policies.voting import stand_in, vote
from tests.delivery.servers import text_of, twice_at_once
from tests.driving import chain, later
from tests.pages import asking


@pytest.fixture
def post(smtp):
    """Sends as if all waits were over, and returns the new messages by account."""

    def send():
        Mailbox.objects.update(due_at=timezone.now())
        sender.send_mail()
        messages = smtp.take()
        by_name = {each["To"].partition("@")[0]: each for each in messages}
        assert len(by_name) == len(messages)
        return by_name

    return send


def subjects(messages):
    return {name: each["Subject"].removeprefix("[HITL Desk] ") for name, each in messages.items()}


def statuses():
    return list(Notice.objects.order_by("pk").values_list("status", flat=True))


def test_a_new_item_goes_to_those_who_can_decide_it(person, refund, post):
    save_policy("all", {"workflow": "ask", "groups": ["finance"]})
    person("finance", "finance"), person("reviewer", "Reviewers"), person("auditor", "Auditors")
    item = refund(requester=person("own", "finance", "Requesters")).item
    sent = post()
    assert subjects(sent) == {"finance": "Needs your decision: Refund?"}
    link = f"http://127.0.0.1:8123/inbox/{item.pk}"
    assert link in text_of(sent["finance"]).splitlines()
    assert f'href="{link}"' in text_of(sent["finance"], "html")
    assert post() == {}


def test_nobody_to_tell_means_no_rows(person, reviewer, refund):
    quiet = person("quiet", "Reviewers")
    set_mail(quiet, quiet.email, False)
    refund().decide("approve")
    assert statuses() == []


def test_a_change_that_rolls_back_sends_nothing(person, admin, refund, post):
    item = refund(requester=person("requester", "Requesters")).item
    with transaction.atomic():
        decide(item.pk, admin, "approve")
        assert statuses() == ["pending"]
        transaction.set_rollback(True)
    assert post() == {}


def test_an_edit_tells_only_the_groups_that_it_brings_in(person, refund, post):
    when = [{"field": "amount", "op": ">", "value": 50000}]
    save_policy("big", {"workflow": "ask", "when": when, "groups": ["finance"]})
    editor = person("editor", "Reviewers")
    person("other", "Reviewers"), person("finance", "finance")
    item = refund(100).item
    assert post().keys() == {"editor", "other"}
    decide(item.pk, editor, "edit", {"amount": 90000})
    sent = post()
    assert subjects(sent) == {"finance": "Edited, and now needs you: Refund?"}
    # The item's own amount is the one from before the edit.
    assert "100" not in text_of(sent["finance"]).partition("http")[0]


def test_an_option_called_edit_is_no_change_to_the_details(person, drive, post):
    drive(asking({"options": ["edit", "keep"]}), requester=person("own", "Requesters")).decide(
        "edit"
    )
    text = text_of(post()["own"])
    assert "Decision: edit" in text
    assert "Changed by a reviewer" not in text


def test_assignment_reminder_and_escalation(person, refund, post):
    save_policy("due", {"workflow": "ask", "due_in": 3600, "on_due": {"escalate_to": ["leads"]}})
    first, _, _ = person("first", "Reviewers"), person("second", "Reviewers"), person("l", "leads")
    item = refund().item
    post()
    claims.assign(first, item.pk, "second")
    assert subjects(post()) == {"second": "Assigned to you: Refund?"}
    with later(minutes=50):
        fire_due()
        assert subjects(post()) == {"second": "Reminder: Refund?"}
    with later(minutes=61):
        fire_due()
        assert subjects(post()) == {"l": "Escalated to you: Refund?"}


def test_with_no_holder_those_still_needed_are_reminded(person, refund, post):
    save_policy("two", {"workflow": "ask", "due_in": 3600, "approvals_needed": 2})
    first, _ = person("first", "Reviewers"), person("second", "Reviewers")
    item = refund().item
    post()
    decide(item.pk, first, "approve")
    with later(minutes=50):
        fire_due()
        assert subjects(post()) == {"second": "Reminder: Refund?"}


def test_the_requester_hears_what_was_decided_and_by_whom(person, refund, post):
    refund(requester=person("requester", "Requesters")).decide("reject", "No receipt")
    lines = [line.strip() for line in text_of(post()["requester"]).splitlines()]
    assert lines[:4] == ["Decided: Refund?", "Decision: Reject", "By: admin", "Reason: No receipt"]


def test_the_requester_hears_of_a_failure_only_after_a_decision(person, drive, post):
    def pay(state):
        raise RuntimeError("The bank is closed.")

    requester = person("requester", "Requesters")
    assert drive(chain(pay), requester=requester).status == "failed"
    run = drive(
        chain(("ask", lambda state: {"log": [interrupt("Pay?")]}), pay), requester=requester
    )
    assert post() == {}
    assert run.answer("yes").status == "failed"
    message = post()["requester"]
    assert "Decided, but the run stopped" in message["Subject"]
    assert "Run: Failed." in text_of(message)


def test_a_tool_result_is_never_mailed(person, reviewer2, drive, post):
    payload = {"type": "tool_result", "name": "look", "args": {}, "result": "classified"}
    person("reviewer", "Reviewers")
    item = drive(asking(payload), requester=person("requester", "Requesters")).item
    sent = post()
    decide(item.pk, reviewer2, "reject", "It says classified", comment="classified")
    sent |= post()
    assert sent.keys() == {"reviewer", "requester"}
    for message in sent.values():
        assert "classified" not in message["Subject"] + text_of(message) + text_of(message, "html")


def test_peoples_text_stays_text(person, refund, post):
    person("reviewer", "Reviewers")
    refund(title="退款 <b>&\rBcc: x@example.com\u202e\x1b =?utf-8?q?=0Ahid?= {{ base }}")
    message = post()["reviewer"]
    title = "退款 <b>& Bcc: x@example.com =?utf-8?q?=0Ahid?= {{ base }}"
    assert message["Subject"].endswith(title.replace("=?", "= ?"))
    assert (message["Bcc"], message.recipients) == (None, ["reviewer@example.com"])
    assert title in text_of(message)
    assert "退款 &lt;b&gt;&amp;" in text_of(message, "html")


def test_everything_is_checked_again_at_sending_time(person, refund, post):
    names = ["stays", "left", "inactive", "quiet"]
    _, left, inactive, quiet = (person(name, "Reviewers") for name in names)
    refund(title="Open")
    refund(title="Closed").decide("approve")
    left.groups.clear()
    User.objects.filter(pk=inactive.pk).update(is_active=False)
    set_mail(quiet, quiet.email, False)
    assert subjects(post()) == {"stays": "Needs your decision: Open"}
    assert sorted(statuses()) == ["dropped"] * 7 + ["sent"]


def test_a_flood_becomes_one_digest(person, refund, smtp, monkeypatch):
    monkeypatch.setattr(letters, "MOST_LISTED", 2)
    person("reviewer", "Reviewers")
    for number in range(4):
        refund(title=f"Refund {number}")
        sender.send_mail()
    assert [each["Subject"] for each in smtp.take()] == [
        "[HITL Desk] Needs your decision: Refund 0"
    ]
    with later(minutes=4):
        sender.send_mail()
    (digest,) = smtp.take()
    assert digest["Subject"] == "[HITL Desk] Updates on 3 items"
    assert all(words in text_of(digest) for words in ["Refund 1", "Refund 2", "And 1 more"])
    assert statuses() == ["sent"] * 4


def test_mail_waits_for_a_server_that_is_down(person, refund, smtp):
    person("reviewer", "Reviewers")
    smtp.stop()
    refund()
    sender.send_mail()
    notice = Notice.objects.get()
    assert (notice.status, notice.attempts) == ("pending", 1)
    assert "ConnectionRefusedError" in notice.error
    assert (Mailbox.objects.get().due_at - notice.tried_at).total_seconds() >= 5
    smtp.start()
    with later(seconds=10):
        sender.send_mail()
    assert (len(smtp.messages), statuses()) == (1, ["sent"])


def test_mail_to_an_unknown_recipient_is_given_up_at_once(person, refund, smtp, post):
    person("reviewer", "Reviewers")
    refund()
    smtp.refusal = "550 No such user"
    assert (post(), statuses()) == ({}, ["failed"])


def test_a_long_outage_keeps_waits_short_and_gives_up_after_two_days(person, refund, smtp, post):
    person("reviewer", "Reviewers")
    refund()
    smtp.refusal = "451 Later"
    Notice.objects.update(attempts=50)
    assert (post(), statuses()) == ({}, ["pending"])
    assert (Mailbox.objects.get().due_at - timezone.now()).total_seconds() <= 300
    with later(days=2, minutes=1):
        assert (post(), statuses()) == ({}, ["failed"])


def test_one_bad_address_stops_nobody_elses_mail(person, refund, post):
    User.objects.filter(pk=person("bad", "Reviewers").pk).update(email="a@example.com\nBcc: b")
    person("good", "Reviewers")
    refund()
    assert post().keys() == {"good"}
    assert sorted(statuses()) == ["failed", "sent"]


def test_two_senders_send_each_message_once(person, refund, smtp):
    people = [person(f"reviewer{number}", "Reviewers") for number in range(8)]
    refund()
    twice_at_once(sender.send_mail)
    assert sorted(each["To"] for each in smtp.messages) == [each.email for each in people]


def test_a_dead_senders_mail_goes_when_its_lease_ends(person, refund, smtp):
    reviewer = person("reviewer", "Reviewers")
    refund()
    assert sender.claim(reviewer.pk)
    sender.send_mail()
    assert smtp.messages == []
    with later(minutes=5):
        sender.send_mail()
    assert len(smtp.messages) == 1


def test_no_connection_is_held_while_sending(person, refund, smtp, monkeypatch):
    person("reviewer", "Reviewers")
    refund()
    held = []
    monkeypatch.setattr("smtplib.SMTP.sendmail", lambda *args: held.append(connection.connection))
    sender.send_mail()
    assert held == [None]


def test_a_worker_with_no_address_uses_the_servers(person, refund, post, settings):
    person("reviewer", "Reviewers")
    settings.HITL_URL = ""
    item = refund().item
    message = post()["reviewer"]
    assert f"Find it in HITL Desk, at /inbox/{item.pk}" in text_of(message)
    assert "href" not in text_of(message, "html")
    settings.HITL_URL = "http://127.0.0.1:8124"
    remember_address()
    settings.HITL_URL = ""
    item = refund().item
    assert f"http://127.0.0.1:8124/inbox/{item.pk}" in text_of(post()["reviewer"])


def test_old_rows_are_deleted(person, refund, post):
    person("reviewer", "Reviewers")
    refund()
    post()
    for days, left in [(29, ["sent"]), (31, [])]:
        with later(days=days):
            tidy_outbox()
        assert statuses() == left


def test_a_decision_is_mailed_only_once_it_cannot_be_undone(person, reviewer, refund, post):
    item = refund(requester=person("requester", "Requesters")).item
    decide(item.pk, reviewer, "approve", undo_seconds=600)
    assert post() == {}
    undo(reviewer, item.pk)
    decide(item.pk, reviewer, "reject", "No", undo_seconds=600)
    assert post() == {}
    with later(seconds=601):
        fire_due()
    assert "Reject" in text_of(post()["requester"])
    assert statuses() == ["sent"]


@pytest.mark.parametrize("undone", [True, False])
def test_news_of_an_edit_waits_for_the_time_to_undo(person, reviewer, refund, post, undone):
    person("finance", "finance")
    when = [{"field": "amount", "op": ">", "value": 500}]
    save_policy("big", {"workflow": "ask", "groups": ["finance"], "when": when})
    item = decide(refund().item.pk, reviewer, "edit", {"amount": 900}, undo_seconds=600)
    assert post() == {}
    if undone:
        undo(reviewer, item.pk)
    with later(seconds=601):
        assert list(post()) == ([] if undone else ["finance"])


def test_a_stage_and_its_deputies_are_mailed_when_their_turn_comes(person, refund, post):
    save_policy("chain", {"workflow": "ask", "stages": [{"groups": ["one"]}, {"groups": ["two"]}]})
    first, second = person("first", "one"), person("second", "two")
    person("other", "one")
    stand_in(person("deputy", "Requesters"), second), stand_in(person("early", "Requesters"), first)
    item = refund(100).item
    assert post().keys() == {"first", "other", "early"}
    vote(item, first)
    assert subjects(post()) == dict.fromkeys(["second", "deputy"], "It is now your turn: Refund?")


def test_a_question_goes_to_the_requester_and_the_reply_to_the_asker(person, refund, post):
    reviewer, shop = person("reviewer", "Reviewers"), person("shop", "Requesters")
    item = refund(100, requester=shop).item
    post()
    discussion.request_info(reviewer, item.pk, "Which customer?")
    [(name, message)] = post().items()
    assert (name, "Which customer?" in text_of(message)) == ("shop", True)
    discussion.add_comment(shop, item.pk, "A new one")
    assert subjects(post()) == {"reviewer": "The requester has replied: Refund?"}
