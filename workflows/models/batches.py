"""Files whose rows became runs."""

import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from workflows.fields import JSONText
from workflows.models.runs import Run


class Batch(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workflow = models.CharField(max_length=200)
    name = models.CharField(max_length=255)
    requester = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # A hash of the checked rows, by which the same file is recognised in any format.
    digest = models.CharField(max_length=64, unique=True)
    # LangGraph's config, for each of its runs.
    config = JSONText()
    total = models.PositiveIntegerField()
    rows_started = models.PositiveIntegerField(default=0)
    # The first rows, as [number, key, input], and what the reader left out.
    preview = JSONText(default=list)
    notes = JSONText(default=list)
    # An upload's rows, until a worker has started them all.
    rows = models.BinaryField(null=True)
    busy_until = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    confirmed_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(
                fields=["created_at"], condition=Q(finished_at=None), name="batch_unfinished"
            )
        ]

    def __str__(self) -> str:
        return self.name


class BatchRow(models.Model):
    """A row's run. It may be an earlier one that already had the row's key."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="started")
    number = models.PositiveIntegerField()
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return str(self.number)
