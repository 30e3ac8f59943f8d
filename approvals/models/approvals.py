"""Inbox items, and the decisions that people make on them."""

import uuid
from functools import cached_property
from typing import Self

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.people import Visitor, roles_of
from approvals.questions import Asked, Question, read
from workflows.fields import JSONText
from workflows.models import Pause, Run


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def visible_to(self, user: Visitor) -> Self:
        """Who sees what. Pages, the API and sockets all start from here."""
        roles = roles_of(user)
        if roles.reads_everything:
            return self
        theirs = _routed_to(user)
        if roles.is_requester:
            theirs |= Q(run__requester=user.pk)
        return self.filter(theirs, admins_only=False)

    def routed_to(self, user: Visitor) -> Self:
        """The items that are this person's to decide, whatever their status."""
        if roles_of(user).is_admin:
            return self
        return self.filter(_routed_to(user), admins_only=False)

    def pending(self) -> Self:
        return self.filter(status=Approval.Status.PENDING)

    def inbox(self) -> Self:
        return self.pending().order_by("created_at", "id")

    def archive(self) -> Self:
        return self.filter(closed_at__isnull=False).order_by("-closed_at", "-id")


def _routed_to(user: Visitor) -> Q:
    links = Approval.groups.through.objects
    return Q(Exists(links.filter(approval=OuterRef("pk"), group__in=roles_of(user).group_ids)))


class Approval(models.Model):
    """One question in the inbox. The columns from `kind` on are copies, for lists."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        DECIDED = "decided", _("Decided")
        SUPERSEDED = "superseded", _("Superseded")
        CANCELLED = "cancelled", _("Cancelled")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="approvals")
    pause = models.OneToOneField(Pause, models.CASCADE, related_name="approval")
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    version = models.PositiveIntegerField(default=1)
    groups = models.ManyToManyField(Group, related_name="+")
    admins_only = models.BooleanField(default=False)
    # Why the graph refused the last answer.
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, blank=True)

    kind = models.CharField(max_length=30)
    workflow = models.CharField(max_length=200)
    node = models.CharField(max_length=200)
    title = models.CharField(max_length=200)
    summary = models.CharField(max_length=200, blank=True)
    # Text, because SQLite has no exact decimals.
    amount = models.CharField(max_length=60, blank=True)
    currency = models.CharField(max_length=20, blank=True)

    objects = ApprovalQuerySet.as_manager()

    class Meta:
        ordering = ["created_at", "id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(status="pending", closed_at__isnull=True)
                | (~Q(status="pending") & Q(closed_at__isnull=False)),
                name="approval_is_pending_until_closed",
            )
        ]
        indexes = [
            models.Index(fields=["status", "created_at", "id"], name="approval_inbox"),
            models.Index(fields=["-closed_at", "-id"], name="approval_archive"),
        ]

    def __str__(self) -> str:
        return self.title

    @cached_property
    def question(self) -> Question:
        return read(Asked.at(self.pause), kind=self.kind)

    @property
    def is_pending(self) -> bool:
        return self.status == self.Status.PENDING

    @property
    def outcome(self) -> "Decision | None":
        """The decision that closed this item. It reads `decisions.all()`, so prefetch that."""
        counted = [decision for decision in self.decisions.all() if not decision.void]
        return counted[-1] if counted and not self.is_pending else None


class Decision(models.Model):
    """One person's answer. It is kept even when it no longer counts."""

    class Route(models.TextChoices):
        WEB = "web", _("Browser")
        API = "api", _("API")
        SYSTEM = "system", _("System")

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="decisions")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # The name outlives the account. It is empty for the system's own decisions.
    by = models.CharField(max_length=150, blank=True)
    route = models.CharField(max_length=10, choices=Route)
    action = models.TextField()
    # How the action was worded and shown, so that lists need not read the question again.
    label = models.CharField(max_length=200)
    tone = models.CharField(max_length=10)
    value = JSONText()
    comment = models.TextField(blank=True)
    version = models.PositiveIntegerField()
    void = models.BooleanField(default=False)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "user"], condition=Q(void=False), name="one_vote_per_person"
            )
        ]

    def __str__(self) -> str:
        return f"{self.by}: {self.action}"
