"""Receivers are for admins alone, whatever permissions a group has. Auditors read the logs."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from approvals.audit.admin_route import AuditedAdmin
from approvals.users.roles import roles_of


def is_admin(self: AuditedAdmin, request: HttpRequest, obj: Any = None) -> bool:
    return roles_of(request.user).is_admin


def _reads_everything(self: AuditedAdmin, request: HttpRequest, obj: Any = None) -> bool:
    return roles_of(request.user).reads_everything


def _nobody(self: AuditedAdmin, request: HttpRequest, obj: Any = None) -> bool:
    return False


class ForAdmins(AuditedAdmin):
    has_module_permission = has_view_permission = has_add_permission = is_admin
    has_change_permission = has_delete_permission = is_admin

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for each in queryset:
            self.delete_model(request, each)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Let a receiver be deleted with its log, whose rows nobody may delete by themselves."""
        (log,) = self.opts.related_objects
        rows = log.field.model._default_manager.filter(**{f"{log.field.name}__in": objs})
        counts = {
            self.opts.verbose_name_plural: len(objs),
            rows.model._meta.verbose_name_plural: rows.count(),
        }
        return [str(each) for each in objs], counts, set(), []


class Log(AuditedAdmin):
    ordering = ["-created_at"]
    has_module_permission = has_view_permission = _reads_everything
    has_add_permission = has_change_permission = has_delete_permission = _nobody
