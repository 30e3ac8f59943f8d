"""The outbox's rows.

Their foreign keys have no constraint in the database, so that deleting an account or an endpoint
can never fail the decision that is writing a row for it. A row left behind ages out.
"""

import base64
import secrets
import uuid

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from approvals.models import Approval
from workflows.db import clock
from workflows.fields import JSONText, SecretText
from workflows.models import Run


class Status(models.TextChoices):
    PENDING = "pending", _("Pending")
    SENT = "sent", _("Sent")
    DROPPED = "dropped", _("No longer needed")
    FAILED = "failed", _("Given up")


class Outgoing(models.Model):
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)
    # A token for the sender that is at work on this row. One that has lost it records no result.
    lease = models.UUIDField(null=True, editable=False)
    error = models.TextField(_("error"), blank=True)
    created_at = models.DateTimeField(_("created at"), default=clock.now, db_index=True)
    tried_at = models.DateTimeField(_("last attempt"), null=True, blank=True)

    class Meta:
        abstract = True


class Notice(Outgoing):
    """Something that one person should hear about one item. It is worded when it is sent."""

    class Kind(models.IntegerChoices):
        """Why the person is told. If several wait for one item, the mail gives the highest."""

        NEW = 10, _("Needs your decision")
        TURN = 15, _("It is now your turn")
        EDITED = 20, _("Edited, and now needs you")
        REOPENED = 30, _("Needs a new answer")
        REMINDER = 40, _("Reminder")
        ESCALATED = 50, _("Escalated to you")
        ASSIGNED = 60, _("Assigned to you")
        REPLIED = 63, _("The requester has replied")
        ASKED = 66, _("A reviewer has a question for you")
        DECIDED = 70, _("Decided")
        STUCK = 80, _("Decided, but the run stopped")

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        db_constraint=False,
        related_name="+",
        verbose_name=_("user"),
    )
    approval = models.ForeignKey(
        Approval, models.CASCADE, db_constraint=False, related_name="+", verbose_name=_("approval")
    )
    kind = models.PositiveSmallIntegerField(_("kind"), choices=Kind)
    # For news of an edit, which must not go out while the edit can be undone as a slip.
    not_before = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("mail notice")
        verbose_name_plural = _("mail log")
        indexes = [
            models.Index(fields=["user"], condition=Q(status="pending"), name="notice_pending")
        ]

    def __str__(self) -> str:
        return self.get_kind_display()


class Mailbox(models.Model):
    """A person's mail preferences, and the lease that lets one worker at a time mail them."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="hitl_mailbox"
    )
    enabled = models.BooleanField(default=True)
    # For wording their mail. Empty means the project's default.
    language = models.CharField(max_length=20, default="en")
    time_zone = models.CharField(max_length=64, default="UTC")
    lease = models.UUIDField(null=True)
    # No mail goes before this: a sender's lease, a retry's wait or the digest's quiet time.
    due_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return str(self.user)


class ServedAddress(models.Model):
    """One row: where a server last said it was, for workers that have no HITL_URL."""

    url = models.TextField()

    def __str__(self) -> str:
        return self.url


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class Event(models.TextChoices):
    APPROVAL_CREATED = "approval.created", "approval.created"
    APPROVAL_DECIDED = "approval.decided", "approval.decided"
    RUN_DONE = "run.done", "run.done"
    RUN_FAILED = "run.failed", "run.failed"
    RUN_BLOCKED = "run.blocked", "run.blocked"
    RUN_CANCELLED = "run.cancelled", "run.cancelled"


class Endpoint(models.Model):
    name = models.CharField(_("name"), max_length=100, unique=True)
    url = SecretText(_("address"), max_length=2000)
    secret = SecretText(_("secret"), max_length=100, default=new_secret, editable=False)
    # The events and workflows to send. An empty list means all of them.
    events = JSONText(default=list)
    workflows = JSONText(default=list)
    active = models.BooleanField(
        _("active"),
        default=True,
        help_text=_("While this is off, new events are not kept, and earlier ones wait."),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("webhook endpoint")
        verbose_name_plural = _("webhook endpoints")

    def __str__(self) -> str:
        return self.name

    def wants(self, event: str, workflow: str) -> bool:
        return event in (self.events or [event]) and workflow in (self.workflows or [workflow])


class Delivery(Outgoing):
    """One event for one endpoint. Its id and body are the same on every attempt."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    endpoint = models.ForeignKey(
        Endpoint,
        models.CASCADE,
        db_constraint=False,
        related_name="deliveries",
        verbose_name=_("endpoint"),
    )
    event = models.CharField(_("event"), max_length=40, choices=Event)
    workflow = models.CharField(_("workflow"), max_length=200)
    body = models.TextField(_("body"))
    # No attempt is made before this, which is the end of a sender's lease or of a retry's wait.
    due_at = models.DateTimeField(default=clock.now)
    response_status = models.PositiveSmallIntegerField(_("response status"), null=True, blank=True)
    response_text = models.TextField(_("response text"), blank=True)

    class Meta:
        verbose_name = _("webhook delivery")
        verbose_name_plural = _("webhook deliveries")
        indexes = [
            models.Index(
                fields=["endpoint", "due_at"], condition=Q(status="pending"), name="delivery_due"
            )
        ]

    def __str__(self) -> str:
        return self.webhook_id

    @property
    def webhook_id(self) -> str:
        return f"msg_{self.id.hex}"


class Channel(models.Model):
    """A room in a chat service, and the lease that lets one worker at a time write to it."""

    class Service(models.TextChoices):
        SLACK = "slack", "Slack"
        TEAMS = "teams", "Microsoft Teams"
        FEISHU = "feishu", _("Feishu or Lark")
        DINGTALK = "dingtalk", _("DingTalk")
        WECOM = "wecom", _("WeCom")

    name = models.CharField(_("name"), max_length=100, unique=True)
    service = models.CharField(_("service"), max_length=10, choices=Service)
    url = SecretText(_("address"), max_length=2000)
    secret = SecretText(_("signing secret"), max_length=200, blank=True, default="")
    # With none, it hears of every group's items, and of every run.
    group = models.ForeignKey(
        Group, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("group")
    )
    # The values of `ChatNotice.Kind` that it wants.
    kinds = JSONText(default=list)
    language = models.CharField(_("language"), max_length=20, default="en")
    active = models.BooleanField(_("active"), default=True)
    lease = models.UUIDField(null=True, editable=False)
    # Nothing is sent before this: a sender's lease, a retry's wait or the digest's quiet time.
    due_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("chat channel")
        verbose_name_plural = _("chat channels")

    def __str__(self) -> str:
        return self.name


class ChatNotice(Outgoing):
    """Something that one channel should hear about an item or a run. It is worded when sent."""

    class Kind(models.IntegerChoices):
        """If several wait for one item, the message gives the highest."""

        TEST = 0, _("Test message")
        NEW = 10, _("New item")
        OVERDUE = 20, _("Overdue")
        ESCALATED = 30, _("Escalated")
        ATTENTION = 40, _("Needs attention")

    channel = models.ForeignKey(
        Channel,
        models.CASCADE,
        db_constraint=False,
        related_name="notices",
        verbose_name=_("chat channel"),
    )
    kind = models.PositiveSmallIntegerField(_("kind"), choices=Kind)
    run = models.ForeignKey(Run, models.CASCADE, null=True, db_constraint=False, related_name="+")
    approval = models.ForeignKey(
        Approval, models.CASCADE, null=True, db_constraint=False, related_name="+"
    )
    # As for mail: news of an answer waits while that can be undone.
    not_before = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("chat notice")
        verbose_name_plural = _("chat log")
        indexes = [
            models.Index(fields=["channel"], condition=Q(status="pending"), name="chat_pending")
        ]

    def __str__(self) -> str:
        return self.get_kind_display()


# What is posted to. Each has a secret address, and perhaps a secret to sign with.
Target = Endpoint | Channel
