"""Runs, the steps that they took, and the workers that take them."""

import hashlib
import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q, Value
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from workflows.db import clock
from workflows.db.compiled import compiled
from workflows.fields import JSONText, SecretsJSON


class Outline(models.Model):
    """The shape of a graph, kept so that a run's picture outlives the code that it ran."""

    digest = models.CharField(primary_key=True, max_length=64)
    shape = JSONText()

    def __str__(self) -> str:
        return self.digest[:8]


class RunQuerySet(models.QuerySet["Run"]):
    def brief(self) -> Self:
        """For lists: without the columns that can be large."""
        large = ("input", "next_input", "context", "fork_question", "state", "stream", "traceback")
        return self.defer("config", *large)

    def due(self) -> Self:
        """The queued runs that a worker may take now."""
        # With a plain False, the SQL would be `NOT delayed`, for which SQLite uses no index.
        return self.filter(status=Run.Status.QUEUED, delayed=Value(False))

    def needing_attention(self) -> Self:
        return self.filter(status__in=Run.STUCK)

    def by_key(self, keys: Sequence[str]) -> dict[str | None, "Run"]:
        """The runs that have these keys, or that had them until they were erased."""
        asked = {erased_key(key): key for key in keys} | {key: key for key in keys}
        return {asked[str(run.key)]: run for run in self.filter(key__in=asked).order_by()}

    def lock(self, run_id: uuid.UUID | str) -> "Run":
        """Lock and return a run. Every change to it, its pauses or its items starts here."""
        if found := _locked(run_id=uuid.UUID(str(run_id))):
            return found[0]
        raise Run.DoesNotExist


@compiled
def _locked(*, run_id: uuid.UUID) -> RunQuerySet:
    return Run.objects.brief().select_for_update(no_key=True).filter(pk=run_id).order_by()


def erased_key(key: str) -> str:
    """What an erased run has in place of its key, so that the key can still start no other."""
    return f"erased-{hashlib.sha256(key.encode()).hexdigest()[:32]}"


class Run(models.Model):
    """One LangGraph thread. Its id is the thread's id."""

    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        BLOCKED = "blocked", _("Blocked")
        CANCELLED = "cancelled", _("Cancelled")

    class Priority(models.IntegerChoices):
        RESUMED = 0, _("Resumed")
        NEW = 1, _("New")
        BATCH = 2, _("Batch")

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    STUCK = (Status.FAILED, Status.BLOCKED)
    ENDED = (Status.DONE, Status.CANCELLED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workflow = models.CharField(_("workflow"), max_length=200)
    key = models.CharField(_("key"), max_length=255, null=True, blank=True)  # noqa: DJ001
    title = models.CharField(max_length=255, blank=True)
    requester = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    input = JSONText()
    context = SecretsJSON()
    # What the requester gave as LangGraph's `config`. See `workflows.runs.config`.
    config = SecretsJSON()
    # The requester's name at the start, by which the graph knows them for the whole run.
    identity = models.CharField(max_length=255, blank=True, default="", db_default="")
    # Cleared by the transaction that stores it in a checkpoint, so it is applied once.
    next_input = JSONText()
    # How many inputs it has been given. Only a chat or a `Thread` gets more than one.
    turn = models.PositiveIntegerField(_("turn"), default=1)
    # If it has a `Thread`: the `ThreadRun` that began last.
    thread_run_id = models.UUIDField(null=True, blank=True)

    outline = models.ForeignKey(
        Outline, models.PROTECT, null=True, blank=True, db_index=False, related_name="+"
    )
    forked_from = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="forks",
        verbose_name=_("forked from"),
    )
    forked_at = models.CharField(_("forked at checkpoint"), max_length=64, blank=True)
    # The payload of the approval without which this fork may run nothing.
    fork_question = JSONText()
    # By this an import knows that it has been started. See `workflows.imports.repeats`.
    mark = models.CharField(max_length=40, blank=True, default="", db_default="")
    # The rejected or cancelled run in whose place it was sent.
    replaces = models.OneToOneField(
        "self", models.PROTECT, null=True, blank=True, related_name="replaced_by"
    )
    pruned_at = models.DateTimeField(_("pruned at"), null=True, blank=True)
    # All that it was given and worked out is gone since. See `workflows.history.erasing`.
    erased_at = models.DateTimeField(_("erased at"), null=True, blank=True)

    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.QUEUED)
    # A copy for display. The checkpoints hold the real values.
    state = JSONText(default=dict)
    # Text and progress from the nodes now at work, which no checkpoint holds yet.
    stream = JSONText()
    error = models.TextField(blank=True)
    traceback = models.TextField(blank=True)

    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.NEW)
    # Its place among the queued runs of its priority. See `workflows.runs.ranks`.
    rank = models.BigIntegerField(default=0, db_default=0)
    # Queued, but no worker takes it yet: its only answers are delayed ones, or its import holds it.
    delayed = models.BooleanField(default=False, db_default=False)
    lease_token = models.UUIDField(null=True, blank=True)
    lease_expires_at = models.DateTimeField(null=True, blank=True)
    attempts = models.PositiveIntegerField(_("attempts"), default=0)
    # Whether the next attempt must first find out what the graph is asking, as after a crash. See
    # `engine.attempt`.
    needs_probe = models.BooleanField(default=False)
    # Workers that died under this run since its last checkpoint.
    recoveries = models.PositiveSmallIntegerField(default=0)
    # Leases that it has lost since it was last at rest, under workers that turned out to be alive.
    excused = models.PositiveSmallIntegerField(default=0, db_default=0)

    step_count = models.PositiveIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(_("input tokens"), default=0)
    output_tokens = models.PositiveBigIntegerField(_("output tokens"), default=0)
    seconds_working = models.FloatField(default=0)
    seconds_waiting = models.FloatField(default=0)
    created_at = models.DateTimeField(_("created at"), default=clock.now)
    status_at = models.DateTimeField(_("status at"), default=clock.now)

    objects = RunQuerySet.as_manager()

    class Meta:
        verbose_name = _("run")
        verbose_name_plural = _("runs")
        ordering = ["-created_at", "-id"]
        constraints = [
            models.UniqueConstraint(fields=["key", "workflow"], name="run_key_is_unique"),
            models.CheckConstraint(
                condition=~Q(status="running") | Q(lease_token__isnull=False),
                name="running_run_has_a_lease",
            ),
        ]
        indexes = [
            models.Index(
                fields=["status", "delayed", "priority", "rank", "status_at"], name="run_queue"
            ),
            models.Index(fields=["workflow", "mark"], name="run_marks"),
            models.Index(fields=["-created_at", "-id"], name="run_newest"),
            models.Index(
                fields=["lease_expires_at"],
                condition=Q(lease_expires_at__isnull=False),
                name="run_leases",
            ),
        ]

    def __str__(self) -> str:
        return self.title or str(self.id)[:8]

    @property
    def lane(self) -> tuple[str, str]:
        """Workers are shared fairly among lanes: one for each workflow and requester."""
        return self.workflow, self.identity

    @property
    def is_at_work(self) -> bool:
        """Whether a worker has it, or may take it now."""
        return self.status in self.ACTIVE and not self.delayed

    @property
    def time_working(self) -> timedelta:
        return timedelta(seconds=self.seconds_working) + self._time_in(self.Status.RUNNING)

    @property
    def time_waiting(self) -> timedelta:
        return timedelta(seconds=self.seconds_waiting) + self._time_in(self.Status.WAITING)

    def _time_in(self, status: str) -> timedelta:
        so_far = clock.now() - self.status_at if self.status == status else timedelta()
        return max(so_far, timedelta())


class Step(models.Model):
    """One execution of a node. A node that pauses runs again, as a new step of the same task."""

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        PAUSED = "paused", _("Paused")
        FAILED = "failed", _("Failed")
        STOPPED = "stopped", _("Stopped")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    task_id = models.CharField(max_length=64)
    # The checkpoint that the task started from, once it has written something.
    checkpoint_id = models.CharField(max_length=64, blank=True)
    # Node names from the top graph down to this one.
    path = JSONText(default=list)
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    error = models.TextField(blank=True)
    traceback = models.TextField(blank=True)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    started_at = models.DateTimeField(default=clock.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["started_at"]

    def __str__(self) -> str:
        return " › ".join(self.path)

    @property
    def node(self) -> str:
        return str(self.path[-1])

    @property
    def duration(self) -> timedelta | None:
        return self.ended_at - self.started_at if self.ended_at else None


class HeartbeatQuerySet(models.QuerySet["Heartbeat"]):
    def alive(self) -> Self:
        return self.filter(expires_at__gt=Now())


class Heartbeat(models.Model):
    """A worker's sign of life, so that pages can say when there is none."""

    id = models.UUIDField(primary_key=True)
    name = models.CharField(max_length=255)
    expires_at = models.DateTimeField()
    # What `workflows.db.disk` says while it has work that it cannot save.
    disk = models.CharField(max_length=20, blank=True, default="", db_default="")

    objects = HeartbeatQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
