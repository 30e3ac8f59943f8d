"""Sorts failures to send mail by what would cure them.

A reply's code is not enough: servers refuse an unknown recipient, and a client that they do not
relay for, with the same 550 or 554. The enhanced code (RFC 3463) and the words tell them apart.
"""

import enum
import re
import smtplib
import ssl

from django.core.exceptions import ValidationError

# Replies that ask for TLS or sign-in (RFC 3207 and 4954), or that refuse the command itself.
SESSION_CODES = {500, 502, 503, 504, 521, 530, 534, 535, 538}
ADDRESS = re.compile(r"\S+@\S+")
NO_SUCH_MAILBOX = re.compile(r"\b5\.1\.[1-36]\b")
ABOUT_US = re.compile(
    r"relay|rcpthosts|\bauth|starttls|helo|sender|send ?as|from address|not verified|client host"
    r"|\b5\.1\.[78]\b",
    re.IGNORECASE,
)
BY_POLICY = re.compile(r"\b5\.7\.\d")


class Cause(enum.Enum):
    PASSING = enum.auto()  # The server is down or busy.
    SET_UP = enum.auto()  # No mail will go until an operator changes something.
    FINAL = enum.auto()  # This message will never reach this person.


def cause_of(error: Exception) -> Cause:
    match error:
        case ValidationError():
            return Cause.FINAL
        case smtplib.SMTPRecipientsRefused():
            code, text = next(iter(error.recipients.values()))
            return _of_reply(code, text, to_recipient=True)
        case smtplib.SMTPDataError() | smtplib.SMTPSenderRefused(smtp_code=552):  # Too large.
            return _of_reply(error.smtp_code, error.smtp_error, to_recipient=False)
        case smtplib.SMTPResponseException() if error.smtp_code >= 500:
            return Cause.SET_UP  # At the greeting, the sign-in or the sender's address.
        case smtplib.SMTPNotSupportedError() | ssl.SSLCertVerificationError():
            return Cause.SET_UP
    return Cause.PASSING


def _of_reply(code: int, text: bytes | str, *, to_recipient: bool) -> Cause:
    if code < 500:
        return Cause.PASSING
    words = ADDRESS.sub("", text.decode(errors="replace") if isinstance(text, bytes) else text)
    if NO_SUCH_MAILBOX.search(words) and "sender" not in words.lower():
        return Cause.FINAL
    # Before the server has seen the message, a policy can only be about who may send to whom.
    if (
        code in SESSION_CODES
        or ABOUT_US.search(words)
        or (to_recipient and BY_POLICY.search(words))
    ):
        return Cause.SET_UP
    return Cause.FINAL
