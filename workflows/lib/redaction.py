"""Keeps secrets out of errors and logs, which people paste into chats and bug reports."""

import json
import logging
import os
import re
import traceback
from collections.abc import Sequence
from contextvars import ContextVar
from urllib.parse import quote

HIDDEN = "[hidden]"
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
LONGEST_ESCAPED = 4000

# Those in the context and config of the run that the calling code works for.
run_secrets: ContextVar[Sequence[str]] = ContextVar("run_secrets", default=())


def redact(text: str) -> str:
    """The text without passwords and keys. Providers' errors often quote the key they refused."""
    for secret in sorted(run_secrets.get(), key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = _without(secret, text)
    for name, value in os.environ.items():
        if len(value) >= 8 and SECRET_NAME.search(name):
            text = text.replace(value, HIDDEN)
    return SECRET_TEXT.sub(HIDDEN, IN_A_URL.sub(rf"\1{HIDDEN}@", text))


def _without(secret: str, text: str) -> str:
    """Also where it is escaped for a URL, or any number of times for JSON or by `repr`."""
    text = text.replace(secret, HIDDEN)
    start = secret[:LONGEST_ESCAPED]
    for spelling in (repr(start)[1:-1], json.dumps(start)[1:-1], quote(start, safe="")):
        if len(signs := spelling.replace("\\", "")) >= SHORTEST_SECRET:
            text = re.sub(r"\\*".join(map(re.escape, signs)), HIDDEN, text)
    return text


def redact_traceback(record: logging.LogRecord) -> bool:
    """A filter for a logger. A project's own formatter then prints this text for the exception."""
    if record.exc_info and record.exc_info[1]:
        record.exc_text = redact("".join(traceback.format_exception(record.exc_info[1])).rstrip())
    return True
