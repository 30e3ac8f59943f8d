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

    # Whether it applies as well as the first ordinary policy that matches.
    additional = models.BooleanField(default=False, db_default=False)
    approver_field = models.CharField(max_length=200, blank=True, default="", db_default="")
    # As the API writes them, but with groups by id. With any, the policy's own `groups` are empty.
    stages = JSONText()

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


class GroupInUse(models.Model):
    """Keeps a group from being deleted while a policy names it, in any admin and any script."""

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="groups_in_use")
    group = models.ForeignKey(Group, models.PROTECT, related_name="+")

    class Meta:
        verbose_name = _("use by a policy")
        default_permissions = ()

    def __str__(self) -> str:
        return self.policy.name


class ReasonList(models.Model):
    """The reasons that reviewers can choose from when they reject one workflow's items."""

    workflow = models.CharField(max_length=200, unique=True)
    reasons = JSONText(default=list)

    class Meta:
        ordering = ["workflow"]

    def __str__(self) -> str:
        return self.workflow


class Switch(models.Model):
    """A desk-wide switch is on while it has a row."""

    name = models.CharField(max_length=50, primary_key=True)

    def __str__(self) -> str:
        return self.name
