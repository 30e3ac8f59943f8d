"""Runs as LangGraph's Server API shows them. Its thread is our run, and its run a part of that."""

import uuid

from django.conf import settings
from django.db import models

from workflows.db import clock
from workflows.fields import JSONText, SecretsJSON
from workflows.models.runs import Run


class Thread(models.Model):
    """It can exist before its run does. They share one id."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.OneToOneField(Run, models.CASCADE, null=True, blank=True, related_name="thread")
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # Empty only if it never had an owner.
    owner_name = models.CharField(max_length=255, blank=True)
    metadata = JSONText(default=dict)
    # Its run was started in some other way, and keeps the rules of that.
    is_adopted = models.BooleanField(default=False)
    # It was made for one run that named no thread.
    is_temporary = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)
    updated_at = models.DateTimeField(default=clock.now)
    deleted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["-created_at"], name="thread_newest")]

    def __str__(self) -> str:
        return str(self.id)


class ThreadTag(models.Model):
    """One value in a thread's metadata, so that a search can use an index."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="tags")
    digest = models.CharField(max_length=32, db_index=True)

    def __str__(self) -> str:
        return self.digest


class ThreadRun(models.Model):
    """The work on a thread from one input or answer until it is at rest again."""

    class Status(models.TextChoices):
        # Its input waits until the thread has ended.
        WAITING = "waiting"
        ACTIVE = "active"
        SUCCESS = "success"
        ERROR = "error"
        INTERRUPTED = "interrupted"

    class Cause(models.TextChoices):
        INPUT = "input"
        RESUME = "resume"
        # An edit of the state, whose client has yet to ask for the thread to go on.
        EDIT = "edit"
        # Something that happened outside this API, such as a decision in the inbox.
        DESK = "desk"

    UNFINISHED = (Status.WAITING, Status.ACTIVE)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="runs")
    assistant_id = models.UUIDField()
    cause = models.CharField(max_length=10, choices=Cause)
    status = models.CharField(max_length=12, choices=Status, default=Status.WAITING)
    by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    metadata = JSONText(default=dict)
    input = JSONText()
    # These two move to the run when it begins.
    context = SecretsJSON()
    config = SecretsJSON()
    # What is recorded for its stream.
    modes = JSONText(default=list)
    with_subgraphs = models.BooleanField(default=False)
    strategy = models.CharField(max_length=10, default="enqueue")
    # Its own client cancelled it, and so needs no error to say that.
    was_stopped = models.BooleanField(default=False)
    # Why the graph refused the answer that it brought.
    refusal = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)
    began_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return str(self.id)


class StreamPart(models.Model):
    """Some events of a thread's stream. Only the holder of the run's lock adds one, so a reader
    that goes by rising ids misses none."""

    # Makes its commit safe to repeat.
    key = models.UUIDField(unique=True, default=uuid.uuid4)
    thread = models.ForeignKey(Thread, models.CASCADE, db_index=False, related_name="+")
    thread_run = models.ForeignKey(ThreadRun, models.CASCADE, related_name="parts")
    # Each is [mode, namespace, data]. Nothing is hidden yet, as that depends on the reader.
    events = JSONText(default=list)
    # In the last part of a thread run: `state`, `error` and the ids of its open `pauses`.
    ending = JSONText()
    created_at = models.DateTimeField(default=clock.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["thread", "id"], name="stream_in_order")]

    def __str__(self) -> str:
        return str(self.key)
