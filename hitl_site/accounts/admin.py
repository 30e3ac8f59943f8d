"""Django's admins for users and groups, with every change in the audit trail."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.contrib.admin.utils import unquote
from django.contrib.auth import admin as stock
from django.contrib.auth.models import Group, User  # noqa: TID251
from django.db import transaction
from django.http import HttpResponse

from approvals.audit.admin_route import AuditedAdmin
from approvals.conf import GROUPS
from hitl_site.accounts.audit import record_change, snapshot

if TYPE_CHECKING:
    StockUserAdmin = stock.UserAdmin[User]
else:
    StockUserAdmin = stock.UserAdmin


class Recorded(AuditedAdmin):
    def save_model(self, request: Any, obj: User | Group, form: Any, change: bool) -> None:
        form.before = snapshot(obj)
        super().save_model(request, obj, form, change)

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        record_change(form.instance, form.before, request.user)

    def delete_model(self, request: Any, obj: User | Group) -> None:
        self.delete_queryset(request, [obj])

    @transaction.atomic
    def delete_queryset(self, request: Any, queryset: Iterable[User | Group]) -> None:
        doomed = [(each, snapshot(each)) for each in queryset]
        # Deleting an account locks rows of runs, which must come before the trail's lock.
        for each, _before in doomed:
            each.delete()
        for each, before in doomed:
            record_change(each, before, request.user)


class UserAdmin(Recorded, StockUserAdmin):
    def user_change_password(self, request: Any, id: str, form_url: str = "") -> HttpResponse:
        user = self.get_object(request, unquote(id))
        if not user or request.method != "POST":
            return super().user_change_password(request, id, form_url)
        with transaction.atomic():
            before = snapshot(user)
            response = super().user_change_password(request, id, form_url)
            record_change(user, before, request.user)
        return response


class GroupAdmin(Recorded, stock.GroupAdmin):
    """The groups that give roles keep their names."""

    def get_readonly_fields(self, request: Any, obj: Group | None = None) -> list[str]:
        return ["name"] if obj and obj.name in GROUPS else []

    def has_delete_permission(self, request: Any, obj: Group | None = None) -> bool:
        return not (obj and obj.name in GROUPS) and super().has_delete_permission(request, obj)
