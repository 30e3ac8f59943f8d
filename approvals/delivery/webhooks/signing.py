"""Posts one delivery, signed as Standard Webhooks describes."""

from standardwebhooks.webhooks import Webhook

from approvals.delivery import http
from approvals.delivery.models import Delivery
from workflows.db import clock


async def post(delivery: Delivery) -> http.Result:
    return await http.post(delivery.endpoint, lambda: _request(delivery))


def _request(delivery: Delivery) -> http.Request:
    now, signer = clock.now(), Webhook(delivery.endpoint.secret)
    headers = {
        "webhook-id": delivery.webhook_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(delivery.webhook_id, now, delivery.body),
    }
    return delivery.endpoint.url, delivery.body, headers
