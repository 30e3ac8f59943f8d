"""Who must decide which items. `approvals.policies` checks, saves and applies these."""

from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from workflows.fields import JSONText


class Priority(models.IntegerChoices):
    """The most urgent sorts first."""

    URGENT = 0, _("Urgent")
    HIGH = 1, _("High")
    NORMAL = 2, _("Normal")
    LOW = 3, _("Low")


class Policy(models.Model):
    name = models.CharField(_("name"), max_length=100, unique=True)
    workflow = models.CharField(_("workflow"), max_length=200, db_index=True)
    node = models.CharField(_("node"), max_length=200, blank=True)
    order = models.IntegerField(_("order"), default=0)
    when = JSONText(default=list)
    groups = models.ManyToManyField(Group, related_name="+")
    approvals_needed = models.PositiveSmallIntegerField(_("approvals needed"), default=1)
    allow_self = models.BooleanField(default=False)
    priority = models.PositiveSmallIntegerField(
        _("priority"), choices=Priority, default=Priority.NORMAL
    )
    kind = models.CharField(max_length=30, blank=True)

    due_in = models.FloatField(null=True, blank=True)
    escalate_to = models.ManyToManyField(Group, related_name="+", blank=True)
    # {"action": …}, with a "value" if it takes one.
    default_action = JSONText()

    class Meta:
        verbose_name = _("policy")
        verbose_name_plural = _("policies")
        ordering = ["order", "name"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(approvals_needed__gte=1), name="policy_needs_a_person"
            )
        ]

    def __str__(self) -> str:
        return self.name
