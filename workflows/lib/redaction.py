"""Keeps secrets out of errors and logs, which people paste into chats and bug reports."""

import os
import re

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


def redact(text: str) -> str:
    """The text without passwords and keys. Providers' errors often quote the key they refused."""
    for name, value in os.environ.items():
        if len(value) >= 8 and SECRET_NAME.search(name):
            text = text.replace(value, HIDDEN)
    return SECRET_TEXT.sub(HIDDEN, IN_A_URL.sub(rf"\1{HIDDEN}@", text))
