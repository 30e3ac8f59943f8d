"""Deputies, and the items that a person has put aside."""

from typing import Self

from django.conf import settings
from django.db import models

from workflows.db import clock


class DelegationQuerySet(models.QuerySet["Delegation"]):
    def in_force(self, at: object = None) -> Self:
        at = at or clock.now()
        return self.filter(starts_at__lte=at, ends_at__gt=at)


class Delegation(models.Model):
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    deputy = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    # The key of the admin who arranged it for someone else. Otherwise empty.
    named_by = models.CharField(max_length=150, blank=True)

    objects = DelegationQuerySet.as_manager()

    class Meta:
        ordering = ["starts_at", "id"]

    def __str__(self) -> str:
        return f"{self.deputy} for {self.person}"


class Snooze(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    approval = models.ForeignKey("approvals.Approval", models.CASCADE, related_name="snoozes")
    until = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "approval"], name="one_snooze")]

    def __str__(self) -> str:
        return f"{self.user} until {self.until}"
