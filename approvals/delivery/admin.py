"""Endpoints are for admins alone, whatever permissions a group has. Auditors read the logs."""

from typing import Any, cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from approvals.audit.admin_route import AuditedAdmin
from approvals.delivery.models import Delivery, Endpoint, Notice, Status
from approvals.delivery.webhooks import endpoints, holds, masking
from approvals.delivery.webhooks.forms import EndpointForm
from approvals.users.roles import roles_of
from workflows.db.user_model import User


def _is_admin(self: AuditedAdmin, request: HttpRequest, obj: Any = None) -> bool:
    return roles_of(request.user).is_admin


def _reads_everything(self: AuditedAdmin, request: HttpRequest, obj: Any = None) -> bool:
    return roles_of(request.user).reads_everything


def _nobody(self: AuditedAdmin, request: HttpRequest, obj: Any = None) -> bool:
    return False


@admin.register(Endpoint)
class EndpointAdmin(AuditedAdmin):
    form = EndpointForm
    list_display = ["name", "url", "active", "note"]
    actions = ["replace_secret"]
    has_module_permission = has_view_permission = has_add_permission = _is_admin
    has_change_permission = has_delete_permission = _is_admin

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # A new one has no secret until it is saved.
        if not obj:
            return []
        return ["note", "secret"] if holds.is_gone(obj) else ["secret"]

    @admin.display(description=_("note"))
    def note(self, endpoint: Endpoint) -> str:
        if not holds.is_gone(endpoint):
            return ""
        count = endpoint.deliveries.filter(status=Status.PENDING).count()
        words = ngettext(
            "Switched off, as it answered 410 Gone. %d event waits until it is active again.",
            "Switched off, as it answered 410 Gone. %d events wait until it is active again.",
            count,
        )
        return words % count

    def save_model(self, request: HttpRequest, obj: Endpoint, form: Any, change: bool) -> None:
        endpoints.save(obj, cast(User, request.user), form.changed_data)

    def delete_model(self, request: HttpRequest, obj: Endpoint) -> None:
        endpoints.delete(obj, cast(User, request.user))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Endpoint]) -> None:
        for endpoint in queryset:
            self.delete_model(request, endpoint)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Let an endpoint be deleted with its deliveries, which nobody may delete by themselves."""
        counts = {
            Endpoint._meta.verbose_name_plural: len(objs),
            Delivery._meta.verbose_name_plural: Delivery.objects.filter(endpoint__in=objs).count(),
        }
        return [str(each) for each in objs], counts, set(), []

    @admin.action(description=_("Replace the secret"), permissions=["change"])
    def replace_secret(self, request: HttpRequest, queryset: QuerySet[Endpoint]) -> None:
        for endpoint in queryset:
            endpoints.replace_secret(endpoint, cast(User, request.user))
        self.message_user(request, _("Replaced. Give each receiver its new secret."))


class Log(AuditedAdmin):
    ordering = ["-created_at"]
    has_module_permission = has_view_permission = _reads_everything
    has_add_permission = has_change_permission = has_delete_permission = _nobody


@admin.register(Delivery)
class DeliveryAdmin(Log):
    columns = ("created_at", "endpoint", "event", "workflow", "status", "attempts", "fault")
    list_display = columns
    list_filter = ["status", "event", "endpoint"]
    search_fields = ["body"]
    search_help_text = _("The id or key of a run, the id of an item, or other text in the body.")
    fields = ["webhook_id", *columns, "tried_at", "response_status", "reply", "body"]
    actions = ["resend"]
    has_resend_permission = _is_admin

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        return super().get_queryset(request).select_related("endpoint").defer("body")

    # These two mask again, as release 0.1.0 stored replies with parts of the address in them.
    @admin.display(description=_("error"))
    def fault(self, delivery: Delivery) -> str:
        return masking.error_of(delivery)

    @admin.display(description=_("response text"))
    def reply(self, delivery: Delivery) -> str:
        return masking.mask(delivery.response_text, delivery.endpoint)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allow only the list's own filters. One on `endpoint__secret` could reveal it."""
        return lookup in {"status__exact", "event__exact", "endpoint__id__exact"}

    @admin.action(description=_("Resend"), permissions=["resend"])
    def resend(self, request: HttpRequest, queryset: QuerySet[Delivery]) -> None:
        count = endpoints.resend(queryset, cast(User, request.user))
        words = ngettext("%d delivery is queued.", "%d deliveries are queued.", count)
        self.message_user(request, words % count)


@admin.register(Notice)
class NoticeAdmin(Log):
    columns = ("created_at", "user", "kind", "approval", "status", "attempts", "error")
    list_display = columns
    list_filter = ["status", "kind"]
    list_select_related = ["user", "approval"]
    fields = [*columns, "tried_at"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """A notice may be deleted only with its account. Django asks this before that."""
        match = request.resolver_match
        return obj is not None and not (match and str(match.url_name).startswith("delivery_"))
