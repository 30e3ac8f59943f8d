"""The admin's pages for webhooks and mail. Those for chat are in `chat.admin`."""

from typing import Any, cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from approvals.delivery import masking
from approvals.delivery.admin_base import ForAdmins, Log, is_admin
from approvals.delivery.chat import admin as chat_admin  # noqa: F401
from approvals.delivery.models import Delivery, Endpoint, Notice, Status
from approvals.delivery.webhooks import endpoints, holds
from approvals.delivery.webhooks.forms import EndpointForm
from workflows.db.user_model import User


@admin.register(Endpoint)
class EndpointAdmin(ForAdmins):
    form = EndpointForm
    list_display = ["name", "url", "active", "note"]
    actions = ["replace_secret"]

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

    @admin.action(description=_("Replace the secret"), permissions=["change"])
    def replace_secret(self, request: HttpRequest, queryset: QuerySet[Endpoint]) -> None:
        for endpoint in queryset:
            endpoints.replace_secret(endpoint, cast(User, request.user))
        self.message_user(request, _("Replaced. Give each receiver its new secret."))


@admin.register(Delivery)
class DeliveryAdmin(Log):
    columns = ("created_at", "endpoint", "event", "workflow", "status", "attempts", "fault")
    list_display = columns
    list_filter = ["status", "event", "endpoint"]
    search_fields = ["body"]
    search_help_text = _("The id or key of a run, the id of an item, or other text in the body.")
    fields = ["webhook_id", *columns, "tried_at", "response_status", "reply", "body"]
    actions = ["resend"]
    has_resend_permission = is_admin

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
