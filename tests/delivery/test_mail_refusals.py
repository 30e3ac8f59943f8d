"""Which of a mail server's refusals end a notice, and which wait for the set-up to be mended."""

import smtplib

import pytest

from approvals.delivery.email.sender import send_mail
from approvals.delivery.models import Notice
from tests.driving import later

FINAL = [
    ("RCPT", "554 Delivery error: this user has no account here"),
    ("RCPT", "550 5.1.1 <a@example.com>: User unknown in relay recipient table"),
    ("RCPT", "550 <relay@example.com>: no such user"),
    ("RCPT", "550 5.4.1 Recipient address rejected: Access denied"),
    ("RCPT", "552 5.2.2 Mailbox full"),
    ("DATA", "554 Transaction failed"),
    ("DATA", "554 5.7.1 Message rejected as spam"),
    ("MAIL", "552 Message size exceeds the limit"),
]
OF_SET_UP = [
    ("RCPT", "550 Relaying denied"),
    ("RCPT", "554 5.7.1 <a@example.com>: Recipient address rejected: Access denied"),
    ("RCPT", "550 5.1.0 <desk@example.com>: Sender address rejected: User unknown"),
    ("RCPT", "504 5.5.2 <desk>: Helo command rejected: need fully-qualified hostname"),
    ("RCPT", "553 sorry, that domain isn't in my list of allowed rcpthosts"),
    ("RCPT", "550 SMTP AUTH is required"),
    ("MAIL", "553 Not yours"),
    ("DATA", "554 Message rejected: Email address is not verified"),
    ("DATA", "550 5.7.60 Client does not have permissions to send as this sender"),
]
PASSING = [("RCPT", "450 4.7.1 Greylisted"), ("DATA", "451 Later"), ("MAIL", "451 Later")]


@pytest.fixture
def refused(person, refund, smtp, caplog):
    """The status of a notice after the refusal, and whether the log blamed the set-up."""
    person("reviewer", "Reviewers")
    refund()

    def send(command, reply):
        smtp.refused, smtp.refusal = command, reply
        caplog.clear()
        send_mail()
        notice = Notice.objects.get()
        assert reply[:3] in notice.error
        return notice.status, "Check the mail settings" in caplog.text

    return send


@pytest.mark.parametrize(("command", "reply"), FINAL)
def test_a_refused_message_or_recipient_is_given_up_at_once(refused, command, reply):
    assert refused(command, reply) == ("failed", False)


def test_other_refusals_keep_the_notice_until_it_can_go(refused, smtp):
    for hours, refusal in enumerate(OF_SET_UP + PASSING, 1):
        with later(hours=hours):
            assert refused(*refusal) == ("pending", refusal in OF_SET_UP), refusal
    smtp.refusal = None
    with later(days=1):
        send_mail()
    assert len(smtp.messages) == 1


def test_a_554_in_place_of_the_greeting_is_not_about_the_message(refused, monkeypatch):
    monkeypatch.setattr(smtplib.SMTP, "connect", lambda *args: (554, b"No service for you"))
    assert refused("", "554") == ("pending", True)
