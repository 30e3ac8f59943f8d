"""Hides an endpoint's secret and the private parts of its address, for auditors read the log.

A receiver may quote them in part, in another case, or escaped for a URL, JSON or HTML. So its
text is unescaped, and every stretch that it shares with one of them is hidden.
"""

import html
import re
from itertools import groupby
from urllib.parse import unquote, urlsplit

from approvals.delivery.models import Delivery, Endpoint
from workflows.lib.redaction import HIDDEN

# A shared stretch of this many characters is hidden.
STRETCH = 6
# So is a whole segment of the path or value in the query, if it has this many.
SHORTEST_WORD = 4
# One character, escaped or not. What is hidden already counts as one, and so stays as it is.
SIGN = re.compile(
    rf"{re.escape(HIDDEN)}|(?:%(?:25)*[0-9a-f]{{2}})+|\\+u[0-9a-f]{{4}}|\\+/|&#?\w{{1,8}};|.",
    re.IGNORECASE | re.DOTALL,
)


def mask(text: str, endpoint: Endpoint) -> str:
    signs = SIGN.findall(text)
    meanings = [_meaning(sign) for sign in signs]
    plain = "".join(meanings)
    sign_at = [number for number, meaning in enumerate(meanings) for _ in meaning]
    hidden: set[int] = set()
    for piece in _pieces(endpoint):
        start = -1
        while (start := plain.find(piece, start + 1)) >= 0:
            hidden.update(sign_at[start : start + len(piece)])
    runs = groupby(range(len(signs)), hidden.__contains__)
    return "".join(HIDDEN if hide else "".join(signs[n] for n in run) for hide, run in runs)


def error_of(delivery: Delivery) -> str:
    """With a status, the error is in our own words, where a gap would hint at the address."""
    return delivery.error if delivery.response_status else mask(delivery.error, delivery.endpoint)


def _pieces(endpoint: Endpoint) -> set[str]:
    url = urlsplit(endpoint.url)
    target = url.path.rstrip("/") + (f"?{url.query}" if url.query else "")
    account = url.netloc.rpartition("@")[0]
    words = re.split(r"[/?&=;:]", f"{account}/{target}")
    parts = [endpoint.secret.removeprefix("whsec_"), account, target]
    parts += [word for word in words if len(word) >= SHORTEST_WORD]
    plain = ["".join(map(_meaning, SIGN.findall(part))) for part in parts if part]
    return {
        part[start : start + STRETCH]
        for part in plain
        for start in range(max(1, len(part) - STRETCH + 1))
    }


def _meaning(sign: str) -> str:
    if sign == HIDDEN:
        return "\0"
    if len(sign) > 1:
        if sign.startswith("%"):
            sign = unquote(re.sub(r"%(?:25)+(?=\w\w)", "%", sign))
        elif sign.startswith("&"):
            sign = html.unescape(sign) or "\0"
        else:
            sign = "/" if sign.endswith("/") else chr(int(sign[-4:], 16))
    return sign.lower().replace("+", " ")  # In a query, these two are the same.
