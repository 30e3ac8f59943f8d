"""The audit trail's rows. They refer to nothing by foreign key, so they outlive everything."""

import hashlib
from datetime import UTC
from typing import Any, NoReturn

from django.db import models
from django.utils.translation import gettext_lazy as _

from workflows.fields import JSONText
from workflows.lib import strict_json


class AppendOnly(TypeError):
    def __init__(self) -> None:
        super().__init__("The audit trail can only be added to, through approvals.audit.")


class AuditQuerySet(models.QuerySet["AuditEntry"]):
    def update(self, **fields: Any) -> NoReturn:
        raise AppendOnly

    def delete(self) -> NoReturn:
        raise AppendOnly


class AuditEntry(models.Model):
    # Counts from 1 with no gaps, which a database sequence would not promise.
    number = models.PositiveBigIntegerField(_("number"), primary_key=True)
    at = models.DateTimeField(_("at"), db_index=True)
    # Empty for the system.
    actor = models.CharField(max_length=150, blank=True)
    route = models.CharField(_("route"), max_length=10)
    event = models.CharField(_("event"), max_length=40)
    workflow = models.CharField(_("workflow"), max_length=200, blank=True)
    run_id = models.UUIDField(null=True, blank=True, db_index=True)
    approval_id = models.UUIDField(null=True, blank=True)
    data = JSONText(default=dict)
    # SHA-256 of this entry's content together with the previous entry's hash.
    hash = models.CharField(_("hash"), max_length=64)

    objects = AuditQuerySet.as_manager()

    class Meta:
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit entries")
        ordering = ["number"]
        indexes = [models.Index(fields=["actor", "number"], name="audit_actor")]

    def __str__(self) -> str:
        return f"{self.number} {self.event}"

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def content(self) -> dict[str, Any]:
        """What is hashed, and exported. Changing this would break every stored trail."""
        return {
            "number": self.number,
            "at": self.at.astimezone(UTC).isoformat(timespec="microseconds"),
            "actor": self.actor,
            "route": self.route,
            "event": self.event,
            "workflow": self.workflow,
            "run": self.run_id and str(self.run_id),
            "approval": self.approval_id and str(self.approval_id),
            "data": self.data,
        }

    def hash_after(self, previous: str) -> str:
        return hashlib.sha256((previous + strict_json.dumps(self.content())).encode()).hexdigest()
