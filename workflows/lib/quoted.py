"""Hides a secret in a text that quotes it: in part, in another case, or escaped.

The text is read past its escapes for URLs, JSON, HTML and `repr`, and every stretch that it shares
with the secret is hidden.
"""

import html
import re
from collections.abc import Iterable
from itertools import groupby
from urllib.parse import unquote

HIDDEN = "[hidden]"
# One character, escaped or not. What is hidden already counts as one, and so stays as it is.
SIGN = re.compile(
    rf"{re.escape(HIDDEN)}|(?:%(?:25)*[0-9a-f]{{2}})+|\\+u[0-9a-f]{{4}}|\\+[/'\"]?|&#?\w{{1,8}};|.",
    re.IGNORECASE | re.DOTALL,
)


def hide(text: str, secrets: Iterable[str], stretch: int) -> str:
    """Any `stretch` characters in a row are hidden, and a shorter secret where it is whole."""
    plain_secrets = ["".join(map(_meaning, SIGN.findall(each))) for each in secrets if each]
    pieces = {
        secret[start : start + stretch]
        for secret in plain_secrets
        for start in range(max(1, len(secret) - stretch + 1))
    }
    signs = SIGN.findall(text)
    meanings = [_meaning(sign) for sign in signs]
    plain = "".join(meanings)
    sign_at = [number for number, meaning in enumerate(meanings) for _ in meaning]
    hidden: set[int] = set()
    for length in {len(each) for each in pieces}:
        for start in range(len(plain)):
            if plain[start : start + length] in pieces:
                hidden.update(sign_at[start : start + length])
    runs = groupby(range(len(signs)), hidden.__contains__)
    return "".join(
        HIDDEN if is_hidden else "".join(signs[n] for n in run) for is_hidden, run in runs
    )


def _meaning(sign: str) -> str:
    if sign == HIDDEN:
        return "\0"
    if len(sign) > 1:
        if sign.startswith("%"):
            sign = unquote(re.sub(r"%(?:25)+(?=\w\w)", "%", sign))
        elif sign.startswith("&"):
            sign = html.unescape(sign) or "\0"
        else:
            sign = sign[-1] if sign[-1] in "/'\"\\" else chr(int(sign[-4:], 16))
    return sign.lower().replace("+", " ")  # In a query, these two are the same.
