"""One attempt to post to a receiver. It is asynchronous only because that gives it a deadline."""

import asyncio
import functools
import logging
import ssl
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta

import httpx
from django.utils.http import parse_http_date_safe

from approvals import conf
from approvals.delivery.masking import mask
from approvals.delivery.models import Target
from approvals.delivery.retries import ASKED_TO_WAIT, WAITS, explain
from workflows.db import clock
from workflows.lib.encryption import Locked
from workflows.lib.values import column_text

MOST_BYTES_READ = 1000
LEASE_MARGIN_SECONDS = 30
HEADERS = {
    "content-type": "application/json",
    "accept-encoding": "identity",
    "user-agent": "hitl-desk",
}

# Its address, its JSON and any further headers.
Request = tuple[str, str, dict[str, str]]

# httpx logs the whole address of each call, which a project's log may be set to show.
_posting = ContextVar("posting", default=False)
logging.getLogger("httpx").addFilter(lambda record: not _posting.get())


@dataclass(frozen=True)
class Result:
    status: int | None
    text: str
    # Empty if the receiver accepted it.
    error: str
    # How long the receiver asked us to wait, if it did.
    wait: timedelta | None = None


def lease_span() -> timedelta:
    """How long a sender holds what it has claimed: one attempt, and time to record the result."""
    return timedelta(seconds=conf.WEBHOOK_TIMEOUT_SECONDS.value + LEASE_MARGIN_SECONDS)


async def post(endpoint: Target, request: Callable[[], Request]) -> Result:
    """`request` is called once the address and the secret are known to be readable."""
    seconds = conf.WEBHOOK_TIMEOUT_SECONDS.value
    if isinstance(endpoint.url, Locked) or isinstance(endpoint.secret, Locked):
        return Result(None, "", "Its address or secret needs a key that HITL_ENCRYPTION_KEY lacks.")
    status, read, error, wait = None, b"", "", None
    posting = _posting.set(True)
    try:
        url, body, headers = request()
        async with (
            asyncio.timeout(seconds),
            httpx.AsyncClient(
                verify=_trust(), trust_env=False, follow_redirects=False, timeout=None
            ) as client,
            client.stream(
                "POST", url, content=body.encode(), headers=HEADERS | headers
            ) as response,
        ):
            status = response.status_code
            if not response.is_success:
                wait = _retry_after(response.headers.get("retry-after", ""))
            # Raw, so that a small compressed answer cannot unpack into a huge one.
            async for chunk in response.aiter_raw():
                read += chunk
                if len(read) >= MOST_BYTES_READ:
                    break
    except TimeoutError:
        error = f"No answer within {seconds:g} seconds."
    except Exception as failure:
        error = mask(explain(failure), endpoint)
    finally:
        _posting.reset(posting)
    # The status is the answer, whatever became of the body after it.
    if status is not None:
        error = "" if 200 <= status < 300 else f"The receiver answered {status}."
        if 300 <= status < 400:
            error += " Redirects are not followed."
        if wait:
            error += ASKED_TO_WAIT
    # Enough is masked to cover an address that the cut would go through.
    text = mask(read[: 2 * MOST_BYTES_READ].decode(errors="replace"), endpoint)
    return Result(status, column_text(text, MOST_BYTES_READ), error, wait)


def _retry_after(header: str) -> timedelta | None:
    """The header holds seconds or a date. The wait is kept within the range of our own."""
    if header.isdecimal():
        seconds = float(header)
    elif (moment := parse_http_date_safe(header)) is not None:
        seconds = moment - clock.now().timestamp()
    else:
        return None
    return timedelta(seconds=min(max(seconds, WAITS[0]), WAITS[-1]))


@functools.cache
def _trust() -> ssl.SSLContext:
    """The TLS context, cached as it is slow to make. SSL_CERT_FILE names whom to trust."""
    return httpx.create_ssl_context()
