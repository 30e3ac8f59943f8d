"""What graphs keep in the store."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals.admin import base
from approvals.users.roles import roles_of
from workflows.checkpoints.codec import PLAIN_SERDE, decode
from workflows.db import clock
from workflows.lib import strict_json
from workflows.lib.values import column_text, jsonable
from workflows.models import StoreItem


@admin.register(StoreItem)
class StoreItemAdmin(base.ReadOnlyAdmin):
    list_display = ("name", "gist", "updated_at", "expires_at")
    fields = ("name", "value", "is_indexed", "created_at", "updated_at", "expires_at")
    search_help_text = _("Words from a namespace or a key.")
    ordering = ("-pk",)
    large_columns = ("vectors",)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Not auditors: it holds what agents remember of people, and no decisions."""
        return roles_of(request.user).is_admin

    has_module_permission = has_view_permission

    def get_queryset(self, request: HttpRequest) -> QuerySet[StoreItem]:
        return super().get_queryset(request).exclude(expires_at__lte=clock.now())

    def with_id(self, wanted: Any) -> Q:
        return self.with_words(str(wanted))

    def with_words(self, typed: str) -> Q:
        return Q(*(Q(name__icontains=word) for word in typed.split()))

    @admin.display(description=_("value"))
    def gist(self, item: StoreItem) -> str:
        return column_text(strict_json.dumps(_value(item)), 100)

    @admin.display(description=_("value"))
    def value(self, item: StoreItem) -> str:
        return base.as_json(_value(item))

    @admin.display(description=_("found by meaning"), boolean=True)
    def is_indexed(self, item: StoreItem) -> bool:
        return item.dimensions > 0


def _value(item: StoreItem) -> Any:
    return jsonable(decode(bytes(item.data), PLAIN_SERDE))
