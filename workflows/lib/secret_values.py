"""Finds the secrets in a run's context and config, by their names and by their shapes."""

import re
from collections.abc import Callable
from typing import Any

from workflows.lib.encryption import is_encrypted
from workflows.lib.quoted import HIDDEN
from workflows.lib.redaction import IN_A_URL, SECRET_TEXT

# Of a name's words, so that `apiKey` and `x-api-key` match, and `keywords` and `tokenizer` do not.
SECRET_WORD = re.compile(
    r"(api|access|secret|private)?keys?|\w*(secret|token|password|passwd|passphrase|credential)s?"
    r"|pwd|pat|auth|authorization|bearer|cookies?|dsn|webhook"
)
NO_SECRET = re.compile(
    r"\b(sort|partition|primary|foreign|natural|cache|idempotency|public|group|input|output|memory"
    r"|state|messages?) keys?\b"
)


def change_secrets(value: Any, change: Callable[[str], Any], is_secret: bool = False) -> Any:
    """A copy of JSON in which each secret text is what `change` makes of it."""
    if isinstance(value, dict):
        return {
            name: change_secrets(each, change, is_secret or _names_a_secret(name))
            for name, each in value.items()
        }
    if isinstance(value, list):
        return [change_secrets(each, change, is_secret) for each in value]
    if isinstance(value, str) and value and (is_secret or _looks_secret(value)):
        return change(value)
    return value


def masked(value: Any) -> Any:
    return change_secrets(value, lambda secret: HIDDEN)


def secrets_in(value: Any) -> list[str]:
    found: list[str] = []
    change_secrets(value, found.append)
    # An error may quote only the password of a URL, or the token of "Bearer TOKEN".
    passwords = [each[1] for text in found if (each := re.search(r"://[^:/]*:(.+)@", text))]
    return found + passwords + [text.split()[-1] for text in found if len(text.split()) == 2]


def _names_a_secret(name: str) -> bool:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())
    return any(map(SECRET_WORD.fullmatch, NO_SECRET.sub("", " ".join(words)).split()))


def _looks_secret(text: str) -> bool:
    # A requester's text that only looks encrypted must be encrypted too, to come back unchanged.
    return is_encrypted(text) or bool(SECRET_TEXT.search(text) or IN_A_URL.search(text))
