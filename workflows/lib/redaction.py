"""Keeps secrets out of errors and logs, which people paste into chats and bug reports."""

import logging
import os
import re
import traceback
from collections.abc import Sequence
from contextvars import ContextVar

from workflows.lib.quoted import HIDDEN, hide

SECRET_NAME = re.compile(r"KEY|SECRET|TOKEN|PASSWORD|CREDENTIAL", re.IGNORECASE)
# Greedy, because people forget to percent-encode an @ or a / in a password. A port is not one.
IN_A_URL = re.compile(r"(://[^\s:/@]*:)(?!\d{2,5}/)\S{0,500}@")
SECRET_TEXT = re.compile(
    r"\bsk-[\w*-]{8,}"
    r"|\bhitl_[\w-]{43}(?![\w-])"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    r"|(?<=:)[^\s:/@]+(?=@[\w.-]+)"
    r"|(?i:(?<=password=))[^\s&]+"
)
# Anything shorter would hide ordinary words.
SHORTEST_SECRET = 6
# So many of its characters in a row are hidden, as errors often quote only a value's ends.
STRETCH = 10
# Of a longer text only the two ends are kept, as the search is slow.
LONGEST = 50_000

# Those in the context and config of the run that the calling code works for.
run_secrets: ContextVar[Sequence[str]] = ContextVar("run_secrets", default=())
# Those of each run that this process is working on.
secrets_at_work: dict[object, Sequence[str]] = {}


def redact(text: str) -> str:
    """The text without passwords and keys. Providers' errors often quote the key they refused."""
    # A thread that a node has started knows of no run, so it gets the secrets of all.
    every = run_secrets.get() or [each for own in list(secrets_at_work.values()) for each in own]
    if secrets := [each[:LONGEST] for each in every if len(each) >= SHORTEST_SECRET]:
        ends = text if len(text) <= 2 * LONGEST else f"{text[:LONGEST]}…{text[-LONGEST:]}"
        text = hide(ends, secrets, STRETCH)
    for name, value in os.environ.items():
        if len(value) >= 8 and SECRET_NAME.search(name):
            text = text.replace(value, HIDDEN)
    return SECRET_TEXT.sub(HIDDEN, IN_A_URL.sub(rf"\1{HIDDEN}@", text))


def redact_traceback(record: logging.LogRecord) -> bool:
    """A filter for a logger. A project's own formatter then prints this text for the exception."""
    if record.exc_info and record.exc_info[1]:
        record.exc_text = redact("".join(traceback.format_exception(record.exc_info[1])).rstrip())
    return True
