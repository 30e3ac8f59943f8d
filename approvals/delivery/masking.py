"""Hides an endpoint's secret and the private parts of its address, for auditors read the log."""

import re
from urllib.parse import urlsplit

from approvals.delivery.models import Delivery, Target
from workflows.lib.quoted import hide

# A shared stretch of this many characters is hidden.
STRETCH = 6
# So is a whole segment of the path or value in the query, if it has this many.
SHORTEST_WORD = 4


def mask(text: str, endpoint: Target) -> str:
    url = urlsplit(endpoint.url)
    target = url.path.rstrip("/") + (f"?{url.query}" if url.query else "")
    account = url.netloc.rpartition("@")[0]
    words = re.split(r"[/?&=;:]", f"{account}/{target}")
    parts = [endpoint.secret.removeprefix("whsec_"), account, target]
    parts += [word for word in words if len(word) >= SHORTEST_WORD]
    return hide(text, parts, STRETCH)


def error_of(delivery: Delivery) -> str:
    """With a status, the error is in our own words, where a gap would hint at the address."""
    return delivery.error if delivery.response_status else mask(delivery.error, delivery.endpoint)
