"""Keeps passwords out of messages, which people paste into chats and bug reports."""

import re

# Greedy, because people forget to percent-encode an @ or a / in a password.
IN_A_URL = re.compile(r"(://[^\s:/@]*:)\S*@")
AS_A_PARAMETER = re.compile(r"(\bpassword=)[^\s&]+", re.IGNORECASE)


def without_passwords(message: str) -> str:
    return AS_A_PARAMETER.sub(r"\1***", IN_A_URL.sub(r"\1***@", message))
