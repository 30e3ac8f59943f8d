"""One attempt at one webhook. It is asynchronous only because that gives it an overall deadline."""

import asyncio
import functools
import ssl
from dataclasses import dataclass

import httpx
from django.utils import timezone
from standardwebhooks.webhooks import Webhook

from approvals import conf
from approvals.delivery.models import Delivery
from approvals.delivery.retries import explain
from workflows.lib.redaction import HIDDEN
from workflows.lib.values import column_text

MOST_BYTES_READ = 1000


@dataclass(frozen=True)
class Result:
    status: int | None
    text: str
    # Empty if the receiver accepted it.
    error: str


async def post(delivery: Delivery) -> Result:
    endpoint, seconds = delivery.endpoint, conf.WEBHOOK_TIMEOUT_SECONDS.value
    status, read, error = None, b"", ""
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
            # Raw, so that a small compressed answer cannot unpack into a huge one.
            async for chunk in response.aiter_raw():
                read += chunk
                if len(read) >= MOST_BYTES_READ:
                    break
    except TimeoutError:
        error = f"No answer within {seconds:g} seconds."
    except Exception as failure:
        error = explain(failure)
    # The status is the answer, whatever became of the body after it.
    if status is not None:
        error = "" if 200 <= status < 300 else f"The receiver answered {status}."
        if 300 <= status < 400:
            error += " Redirects are not followed."
    text = read.decode(errors="replace")
    # A receiver's error page may quote its secret or its address, and auditors read the log.
    for private in (endpoint.secret.removeprefix("whsec_"), endpoint.url):
        text, error = text.replace(private, HIDDEN), error.replace(private, HIDDEN)
    return Result(status, column_text(text, MOST_BYTES_READ), error)


def _headers(delivery: Delivery) -> dict[str, str]:
    now, signer = timezone.now(), Webhook(delivery.endpoint.secret)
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
    """The TLS context, cached as it is slow to make. SSL_CERT_FILE adds a private authority."""
    return httpx.create_ssl_context()
