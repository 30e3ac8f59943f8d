"""Deletes old rows of the outbox."""

from datetime import timedelta

from django.db.models import Q

from approvals.delivery.models import ChatNotice, Delivery, Notice, Status
from approvals.delivery.webhooks import holds
from workflows import periodic
from workflows.db import clock

KEPT = timedelta(days=30)
# Few at a time, so that no decision waits long for SQLite's write lock.
BATCH = 500


@periodic.every(seconds=3600)
def tidy_outbox() -> None:
    limit = clock.now() - KEPT
    # A row that was resent lately is still of interest.
    old = Q(created_at__lt=limit) & ~Q(tried_at__gte=limit)
    wanted = Q(status=Status.PENDING, endpoint__in=holds.keeping_events())
    deliveries = Delivery.objects.filter(old, due_at__lt=limit).exclude(wanted)
    for rows in (Notice.objects.filter(old), ChatNotice.objects.filter(old), deliveries):
        while batch := list(rows.values_list("pk", flat=True)[:BATCH]):
            rows.filter(pk__in=batch).delete()
