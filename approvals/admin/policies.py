"""Policies in the admin. They are saved and deleted through the services, which audit them."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.admin.policy_form import PolicyForm
from approvals.audit.admin_route import AuditedAdmin
from approvals.display.formats import duration
from approvals.models import Policy
from approvals.policies.editing import delete_policy, describe, save_policy
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.errors import Invalid, Refused
from workflows.graphs import registry
from workflows.graphs.structure import node_names
from workflows.lib import strict_json


@admin.register(Policy)
class PolicyAdmin(AuditedAdmin):
    list_display = [
        *("name", "workflow", "node", "order", "conditions"),
        *("deciders", "approvals_needed", "priority", "due"),
    ]
    list_filter = ["workflow"]
    ordering = ["workflow", "order", "name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Policy]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description=gettext_lazy("When"))
    def conditions(self, policy: Policy) -> str:
        tests = (
            f"{c['field']} {c['op']} {strict_json.dumps(c['value'])[:60]}" for c in policy.when
        )
        return ", ".join(tests) or _("always")

    @admin.display(description=gettext_lazy("Groups"))
    def deciders(self, policy: Policy) -> str:
        return ", ".join(sorted(group.name for group in policy.groups.all())) or _("admins only")

    @admin.display(description=gettext_lazy("Due after"))
    def due(self, policy: Policy) -> str | None:
        return duration(timedelta(seconds=policy.due_in)) if policy.due_in else None

    def has_view_permission(self, request: HttpRequest, obj: Policy | None = None) -> bool:
        return roles_of(request.user).reads_everything

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Policy | None = None) -> bool:
        """Django's model permissions do not count: a policy says who may move money."""
        return roles_of(request.user).is_admin

    has_add_permission = has_delete_permission = has_change_permission

    def delete_model(self, request: HttpRequest, obj: Policy) -> None:
        delete_policy(obj.name, _actor(request))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Policy]) -> None:
        for policy in queryset:
            self.delete_model(request, policy)

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        may_change, posted = self.has_change_permission(request), request.method == "POST"
        if not (may_change or (object_id and not posted and self.has_view_permission(request))):
            raise PermissionDenied
        policy = self.get_object(request, unquote(object_id)) if object_id else None
        if object_id and not policy:
            raise Http404
        form = PolicyForm(request.POST if posted else None, describe(policy) if policy else None)
        if posted and form.is_valid() and (saved := self._save(request, form)):
            if "_continue" in request.POST:
                return redirect("admin:approvals_policy_change", saved.pk)
            return redirect("admin:approvals_policy_changelist")
        context = {
            **self.admin_site.each_context(request),
            "title": policy.name if policy else _("New policy"),
            "opts": self.opts,
            "policy": policy,
            "form": form,
            "may_change": may_change,
            "nodes": [(name, _nodes(name)) for name in registry.workflows()],
        }
        return TemplateResponse(request, "admin/hitl/policy/form.html", context)

    def _save(self, request: HttpRequest, form: PolicyForm) -> Policy | None:
        try:
            policy = save_policy(form.cleaned_data["name"], form.policy(), _actor(request))
        except Invalid as error:
            for problem in error.problems:
                form.show(problem.path, problem.message)
            return None
        except Refused as error:
            form.add_error(None, str(error))
            return None
        words = {"name": policy.name, "workflow": policy.workflow, "node": policy.node}
        messages.success(request, _("Saved “%(name)s”. Open items keep their rules.") % words)
        if policy.workflow not in registry.workflows():
            messages.warning(request, _("No workflow named “%(workflow)s” is served now.") % words)
        elif policy.node and policy.node not in _nodes(policy.workflow):
            messages.warning(request, _("No node “%(node)s” was found in “%(workflow)s”.") % words)
        return policy


def _actor(request: HttpRequest) -> User | None:
    return request.user if request.user.is_authenticated else None


def _nodes(workflow: str) -> list[str]:
    return node_names(registry.get(workflow).graph)
