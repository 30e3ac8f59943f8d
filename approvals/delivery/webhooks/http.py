"""One attempt at one webhook. It is asynchronous only because that gives it an overall deadline."""

import asyncio
import functools
import logging
import ssl
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta

import httpx
from django.utils.http import parse_http_date_safe
from standardwebhooks.webhooks import Webhook

from approvals import conf
from approvals.delivery.models import Delivery
from approvals.delivery.retries import WAITS, explain
from approvals.delivery.webhooks.holds import ASKED_TO_WAIT
from approvals.delivery.webhooks.masking import mask
from workflows.db import clock
from workflows.lib.encryption import Locked
from workflows.lib.values import column_text

MOST_BYTES_READ = 1000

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


async def post(delivery: Delivery) -> Result:
    endpoint, seconds = delivery.endpoint, conf.WEBHOOK_TIMEOUT_SECONDS.value
    if isinstance(endpoint.url, Locked) or isinstance(endpoint.secret, Locked):
        return Result(None, "", "Its address or secret needs a key that HITL_ENCRYPTION_KEY lacks.")
    status, read, error, wait = None, b"", "", None
    posting = _posting.set(True)
    try:
        async with (
            asyncio.timeout(seconds),
            httpx.AsyncClient(
                verify=_trust(), trust_env=False, follow_redirects=False, timeout=None
            ) as client,
            client.stream(
                "POST", endpoint.url, content=delivery.body.encode(), headers=_headers(delivery)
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


def _headers(delivery: Delivery) -> dict[str, str]:
    now, signer = clock.now(), Webhook(delivery.endpoint.secret)
    return {
        "content-type": "application/json",
        "accept-encoding": "identity",
        "user-agent": "hitl-desk",
        "webhook-id": delivery.webhook_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(delivery.webhook_id, now, delivery.body),
    }


@functools.cache
def _trust() -> ssl.SSLContext:
    """The TLS context, cached as it is slow to make. SSL_CERT_FILE names whom to trust."""
    return httpx.create_ssl_context()
