"""What people say about an approval: their decisions, and comments that decide nothing."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.translated import Translated, translated
from workflows.fields import JSONText


class Decision(Translated):
    """One person's answer. It is kept even when it no longer counts."""

    class Route(models.TextChoices):
        WEB = "web", _("Browser")
        API = "api", _("API")
        SYSTEM = "system", _("System")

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
    at = models.DateTimeField(_("at"), default=timezone.now)
    # The item as it was before this decision, for undoing it. None if it was sent at once.
    before = JSONText()
    # Undoing before this time also brings back the earlier votes that this decision voided.
    undo_until = models.DateTimeField(null=True, blank=True)
    undone_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("decision")
        verbose_name_plural = _("decisions")
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "user"], condition=Q(void=False), name="one_vote_per_person"
            )
        ]

    def __str__(self) -> str:
        return f"{self.by}: {self.action}"

    @property
    def shown_label(self) -> str:
        return translated(self.translations, "label") or self.label


class Comment(models.Model):
    approval = models.ForeignKey("approvals.Approval", models.CASCADE, related_name="comments")
    by = models.CharField(max_length=150)
    text = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.by}: {self.text[:50]}"
