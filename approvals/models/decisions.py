"""What people say about an approval: their decisions, and comments that decide nothing."""

import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from approvals.models.translated import Translated, or_erased, translated
from workflows.db import clock
from workflows.fields import JSONText


class Decision(Translated):
    """One person's answer. It is kept even when it no longer counts."""

    class Route(models.TextChoices):
        WEB = "web", _("Browser")
        API = "api", _("API")
        SYSTEM = "system", _("System")

    class Idle(models.TextChoices):
        EARLY = "early", _("an edit, which counts once they agree to it at their own stage")
        INACTIVE = "inactive", _("no longer counts, as the account was deactivated")
        DELETED = "deleted", _("no longer counts, as the account was deleted")
        LEFT = "left", _("no longer counts, as they have lost the right to approve this")
        UNBACKED = "unbacked", _("does not count, as the audit trail has no such vote")

    approval = models.ForeignKey("approvals.Approval", models.CASCADE, related_name="decisions")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # The name outlives the account. It is empty for the system's own decisions.
    by = models.CharField(max_length=150, blank=True)
    route = models.CharField(_("route"), max_length=10, choices=Route)
    action = models.TextField()
    # How the action was worded and shown, so that lists need not read the question again.
    label = models.CharField(max_length=200)
    tone = models.CharField(max_length=10)
    value = JSONText()
    comment = models.TextField(_("comment"), blank=True)
    version = models.PositiveIntegerField(_("version"))
    # True once the decision no longer counts, as after an undo or someone else's edit. Pages, the
    # API and the count of votes all leave void decisions out.
    void = models.BooleanField(_("void"), default=False)
    at = models.DateTimeField(_("at"), default=clock.now)
    # The item as it was before this decision, for undoing it. None if it was sent at once.
    before = JSONText()
    # Undoing before this time also brings back the earlier votes that this decision voided.
    undo_until = models.DateTimeField(null=True, blank=True)
    undone_at = models.DateTimeField(null=True, blank=True)

    # For a deputy's vote: whose it is, their name, and the id that the delegation had.
    acted_for = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    for_name = models.CharField(max_length=150, blank=True, default="", db_default="")
    delegation = models.BigIntegerField(null=True, blank=True)
    # The places, among the item's rules, of the stages that it was given for.
    stages = JSONText()
    # Each `policy`, `stage`, `name` and `group` under which it counted. None in release 0.1.0.
    counted = JSONText()
    # Why it meets no rule. It is not void, as it may be the vote that proposed the answer.
    idle = models.CharField(max_length=10, choices=Idle, blank=True, default="", db_default="")
    # When its stage began, if it had one.
    asked_at = models.DateTimeField(null=True, blank=True)
    # For a rejection: the one of its workflow's listed reasons that it gave.
    reason = models.CharField(max_length=100, blank=True, default="", db_default="")
    # For the rejection of an order: whether its customer is blocked too, once it is final.
    blocks_customer = models.BooleanField(default=False, db_default=False)

    class Meta:
        verbose_name = _("decision")
        verbose_name_plural = _("decisions")
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "user"],
                condition=Q(void=False, idle=""),
                name="one_vote_per_person",
            )
        ]

    def __str__(self) -> str:
        return f"{self.by}: {self.action}"

    @property
    def shown_label(self) -> str:
        return translated(self.translations, "label") or or_erased(self.label)


class Comment(models.Model):
    class Kind(models.TextChoices):
        REMARK = "remark"
        # To the requester, and from them.
        QUESTION = "question"
        REPLY = "reply"

    kind = models.CharField(
        max_length=10, choices=Kind, default=Kind.REMARK, db_default=Kind.REMARK
    )
    approval = models.ForeignKey("approvals.Approval", models.CASCADE, related_name="comments")
    by = models.CharField(max_length=150)
    text = models.TextField()
    at = models.DateTimeField(default=clock.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.by}: {self.text[:50]}"


class Attachment(models.Model):
    """A file that came with a comment. Whoever may read the comment may have it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    comment = models.ForeignKey(Comment, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=200)
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    content = models.BinaryField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
