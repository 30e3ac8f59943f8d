"""The admin's addresses for policies, which lead to the desk's own pages."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals.audit.admin_route import AuditedAdmin
from approvals.models import Policy
from approvals.users.roles import roles_of


@admin.register(Policy)
class PolicyAdmin(AuditedAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Policy | None = None) -> bool:
        return roles_of(request.user).reads_everything

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Policy | None = None) -> bool:
        """Django's model permissions do not count: a policy says who may move money."""
        return roles_of(request.user).is_admin

    has_add_permission = has_delete_permission = has_change_permission

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("hitl:policies")

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *more: Any, **others: Any
    ) -> HttpResponse:
        if object_id is None:
            return redirect("hitl:new-policy")
        if not self.has_view_permission(request) or not (
            policy := self.get_object(request, unquote(object_id))
        ):
            raise Http404
        return redirect("hitl:policy", policy.name)

    delete_view = history_view = changeform_view
