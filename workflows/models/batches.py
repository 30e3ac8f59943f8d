"""Files whose rows became runs."""

import uuid
from collections import Counter

from django.conf import settings
from django.db import models
from django.db.models import Q

from workflows.db import clock
from workflows.fields import JSONText, SecretsJSON
from workflows.models.runs import Run


class Upload(models.Model):
    """A file as it was sent, kept for a day so that its columns can be matched afresh."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workflow = models.CharField(max_length=200)
    name = models.CharField(max_length=255)
    requester = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    content = models.BinaryField()
    # `workflows.imports.tables.Options`, as last given.
    options = JSONText(default=dict)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name


class Layout(models.Model):
    """How one person last matched the columns of files with these headings."""

    # A hash of the headings, the workflow and the person.
    digest = models.CharField(max_length=64, unique=True)
    headings = models.CharField(max_length=64, db_index=True)
    workflow = models.CharField(max_length=200)
    choices = JSONText()
    saved_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.digest[:8]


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
    config = SecretsJSON()
    file_digest = models.CharField(max_length=64, blank=True, default="", db_default="")
    total = models.PositiveIntegerField()
    rows_started = models.PositiveIntegerField(default=0)
    # The first rows (`workflows.imports.preview`), and what the person should know of the file.
    preview = JSONText(default=list)
    notes = JSONText(default=list)
    # The `counts` and the `listed` rows of `workflows.imports.tally`. None in release 0.1.0.
    tally = JSONText()
    # Whether rows may be sent in place of rejected or cancelled runs.
    resend = models.BooleanField(default=False, db_default=False)
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, blank=True, related_name="+")
    # An upload's rows, until a worker has started them all.
    rows = models.BinaryField(null=True)
    busy_until = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)
    confirmed_at = models.DateTimeField(null=True, blank=True)
    stopped_at = models.DateTimeField(null=True, blank=True)
    stopped_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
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

    @property
    def counts(self) -> Counter[str]:
        """How many rows were of each `BatchRow.Kind` when the file was checked."""
        return Counter(self.tally["counts"] if self.tally else {"new": self.total})

    @property
    def can_start(self) -> bool:
        return any(self.counts[kind] for kind in BatchRow.STARTED)


class BatchRow(models.Model):
    """A row's run: its own, or the earlier one because of which it was skipped."""

    class Kind(models.TextChoices):
        NEW = "new"
        REPEATED = "repeated"
        CHANGED = "changed"
        RESENT = "resent"

    STARTED = (Kind.NEW, Kind.RESENT)

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="started")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.NEW, db_default=Kind.NEW)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["batch", "id"], name="batch_rows_in_order")]

    def __str__(self) -> str:
        return str(self.number)
