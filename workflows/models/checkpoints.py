"""LangGraph's checkpoints. `workflows.checkpoints.packing` describes what `data` holds."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from workflows.db import clock
from workflows.models.runs import Run


class ThreadRow(models.Model):
    # No constraint, because the checkpointer also serves threads that are not runs.
    run = models.ForeignKey(
        Run, models.CASCADE, db_constraint=False, db_index=False, related_name="+"
    )
    data = models.BinaryField()

    class Meta:
        abstract = True


class Checkpoint(ThreadRow):
    namespace = models.TextField(blank=True)
    checkpoint_id = models.CharField(_("checkpoint id"), max_length=64)
    parent_id = models.CharField(_("parent id"), max_length=64, blank=True)
    step = models.IntegerField(_("step"))
    # "Ask again" went back to before this checkpoint. It is history, and is never resumed.
    abandoned = models.BooleanField(_("abandoned"), default=False)
    created_at = models.DateTimeField(_("created at"), default=clock.now)

    class Meta:
        verbose_name = _("checkpoint")
        verbose_name_plural = _("checkpoints")
        constraints = [
            models.UniqueConstraint(fields=["run", "checkpoint_id"], name="checkpoint_is_unique")
        ]
        # The latest is found by row id: checkpoint ids follow the clocks of different machines.
        indexes = [models.Index(fields=["run", "id"], name="checkpoint_latest")]

    def __str__(self) -> str:
        return self.checkpoint_id


class Write(ThreadRow):
    """One thing that a task wrote on top of a checkpoint."""

    checkpoint_id = models.CharField(max_length=64)
    task_id = models.CharField(max_length=64)
    task_path = models.TextField(blank=True)
    # Negative for LangGraph's own channels: errors, interrupts and resume values.
    position = models.IntegerField()
    channel = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run", "checkpoint_id", "task_id", "position"], name="write_is_unique"
            )
        ]

    def __str__(self) -> str:
        return self.channel


class Blob(ThreadRow):
    """A larger value, stored once per run however many checkpoints and writes hold it."""

    digest = models.BinaryField(max_length=16)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "digest"], name="blob_is_unique")]

    def __str__(self) -> str:
        return bytes(self.digest).hex()
