"""The two ways in which a receiver stops our calls: Retry-After, and 410 Gone.

Both are read from the waiting delivery that got the answer, and so end with it.
"""

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.delivery.models import Delivery, Endpoint, Status
from approvals.delivery.retries import ASKED_TO_WAIT
from workflows.db import clock

GONE = 410


def callable_now() -> QuerySet[Endpoint]:
    asked = _asked_to_wait().filter(endpoint=OuterRef("pk"))
    return Endpoint.objects.filter(~Exists(asked), active=True)


def keeping_events() -> QuerySet[Endpoint]:
    """Nobody chose to miss the events of an endpoint that a 410 switched off, so they are kept."""
    answered = _answered_gone().filter(endpoint=OuterRef("pk"))
    return Endpoint.objects.filter(Q(active=True) | Exists(answered))


def is_gone(endpoint: Endpoint) -> bool:
    return not endpoint.active and _answered_gone().filter(endpoint=endpoint).exists()


def end_wait(endpoint: Endpoint) -> None:
    _asked_to_wait().filter(endpoint=endpoint).update(due_at=clock.now())


def forget_gone(endpoint: Endpoint) -> None:
    answered = _answered_gone().filter(endpoint=endpoint)
    answered.update(response_status=None, attempts=0, due_at=clock.now())


def _asked_to_wait() -> QuerySet[Delivery]:
    waiting = Delivery.objects.filter(status=Status.PENDING, lease=None, due_at__gt=clock.now())
    return waiting.filter(error__endswith=ASKED_TO_WAIT)


def _answered_gone() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=Status.PENDING, response_status=GONE)
