"""Saved ways to start a workflow: with some configuration, or at set times."""

import uuid

from django.conf import settings
from django.db import models

from workflows.db import clock
from workflows.fields import JSONText, SecretsJSON
from workflows.models import Run, Thread


class Assistant(models.Model):
    """A workflow with saved configuration. Each workflow's own assistant is not stored."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workflow = models.CharField(max_length=200)
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    config = SecretsJSON()
    context = SecretsJSON()
    metadata = JSONText(default=dict)
    version = models.PositiveIntegerField(default=1)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # An admin made it, so everyone may use it.
    is_shared = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)
    updated_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.name


class Schedule(models.Model):
    """Starts a run in its owner's name, at the times that a cron expression gives."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200, blank=True)
    workflow = models.CharField(max_length=200)
    # None for the workflow's own.
    assistant = models.ForeignKey(Assistant, models.CASCADE, null=True, blank=True)
    # With a thread, each firing is its next input. Without, each has a new one.
    thread = models.ForeignKey(Thread, models.CASCADE, null=True, blank=True, related_name="+")
    cron = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64, default="UTC")
    input = JSONText()
    config = SecretsJSON()
    context = SecretsJSON()
    metadata = JSONText(default=dict)
    # Fields of `approvals.threads.running.Options`, and whether its new threads are `temporary`.
    options = JSONText(default=dict)
    enabled = models.BooleanField(default=True)
    ends_at = models.DateTimeField(null=True, blank=True)
    # None while it is switched off, and after its last time.
    next_at = models.DateTimeField(null=True, blank=True, db_index=True)
    last_at = models.DateTimeField(null=True, blank=True)
    last_run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    # Why its last firing started nothing.
    last_error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)
    updated_at = models.DateTimeField(default=clock.now)

    class Meta:
        ordering = ["-created_at", "-id"]

    def __str__(self) -> str:
        return self.name or self.workflow
