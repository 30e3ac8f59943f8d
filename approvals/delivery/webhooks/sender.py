"""Sends deliveries. Each endpoint has its own thread in each worker, so none delays another."""

import asyncio
import logging
import threading
import uuid
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from approvals.delivery import retries
from approvals.delivery.http import Result, lease_span
from approvals.delivery.models import Delivery, Endpoint, Status
from approvals.delivery.webhooks import endpoints, holds
from approvals.delivery.webhooks.signing import post
from workflows import periodic
from workflows.db import clock
from workflows.db import threads as db_threads

logger = logging.getLogger(__name__)

# For this long, an answer with Retry-After uses up no attempt. Else short waits would soon lose it.
PATIENCE = timedelta(days=2)
_lanes: dict[int, threading.Thread] = {}


@periodic.every(seconds=1)
def send_webhooks() -> None:
    ready = holds.callable_now().filter(Exists(_due().filter(endpoint=OuterRef("pk"))))
    for key in [key for key, lane in _lanes.items() if not lane.is_alive()]:
        del _lanes[key]
    for key in set(ready.values_list("pk", flat=True)) - _lanes.keys():
        _lanes[key] = threading.Thread(target=_lane, args=[key], name="hitl-webhook", daemon=True)
        _lanes[key].start()


def drain(endpoint_id: int) -> None:
    """Send an endpoint's due deliveries until one fails, so that a dead receiver costs little."""
    with asyncio.Runner() as runner:
        while delivery := claim(endpoint_id):
            connection.close()  # The pool can use it while we wait for the receiver.
            result = runner.run(post(delivery))
            record(delivery, result)
            if result.error:
                return


@transaction.atomic
def claim(endpoint_id: int) -> Delivery | None:
    if not holds.callable_now().filter(pk=endpoint_id).exists():
        return None
    due = _due().filter(endpoint=endpoint_id).select_related("endpoint")
    delivery = due.select_for_update(skip_locked=True, of=["self"]).order_by("due_at").first()
    if delivery:
        delivery.lease, delivery.tried_at = uuid.uuid4(), clock.now()
        delivery.due_at = delivery.tried_at + lease_span()
        delivery.attempts += 1
        delivery.save(update_fields=["lease", "tried_at", "due_at", "attempts"])
    return delivery


@transaction.atomic
def record(delivery: Delivery, result: Result) -> None:
    # The endpoint is locked before its deliveries, as in an admin's change, to avoid deadlocks.
    is_heeded = bool(result.wait or result.status == holds.GONE) and _has_not_moved(delivery)
    is_gone = is_heeded and result.status == holds.GONE
    attempts, now = delivery.attempts, clock.now()
    if result.wait and now - delivery.created_at < PATIENCE:
        attempts = max(1, attempts - 1)
    status = Status.SENT
    if result.error:
        status = Status.PENDING if is_gone or attempts < retries.MOST_ATTEMPTS else Status.FAILED
    wait = retries.wait_after(attempts)
    if result.wait:
        wait = result.wait if is_heeded else timedelta()
    still_ours = Delivery.objects.filter(pk=delivery.pk, lease=delivery.lease).update(
        status=status,
        attempts=attempts,
        lease=None,
        due_at=now + wait,
        error=result.error,
        response_status=result.status,
        response_text=result.text,
    )
    if still_ours and status == Status.FAILED:
        logger.error("Gave up the webhook %s to %s: %s", delivery, delivery.endpoint, result.error)
    if still_ours and is_gone and endpoints.disable(delivery.endpoint, "It answered 410 Gone."):
        logger.error("Switched off the webhook endpoint %s: it answered 410.", delivery.endpoint)


def _has_not_moved(delivery: Delivery) -> bool:
    """Lock the endpoint, and say whether it still has the address that was called."""
    current = Endpoint.objects.select_for_update().filter(pk=delivery.endpoint_id).first()
    return current is not None and current.url == delivery.endpoint.url


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=Status.PENDING, due_at__lte=clock.now())


def _lane(endpoint_id: int) -> None:
    try:
        drain(endpoint_id)
    except db_threads.UNREACHABLE:
        # The database is down, which the worker has already logged.
        pass
    except Exception:
        logger.exception("Webhooks to endpoint %s failed, and will be tried again.", endpoint_id)
    finally:
        connection.close()
