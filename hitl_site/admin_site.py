"""The admin site. Roles decide who gets in: `is_staff` and Django's permissions do not."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.admin import AdminSite
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals.people import roles_of

# Only admins open these, whatever permissions a group has been given.
ACCOUNT_APPS = ("auth", "axes")
FIRST_APPS = ("workflows", "approvals")


class DeskAdminSite(AdminSite):
    site_header = site_title = "HITL Desk"
    index_title = _("Administration")

    def has_permission(self, request: HttpRequest) -> bool:
        return roles_of(request.user).reads_everything

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            reads = request.method in ("GET", "HEAD")
            app = request.path_info.split("/")[2]
            about_accounts = app in (*ACCOUNT_APPS, "autocomplete")
            if not roles_of(request.user).is_admin and (about_accounts or not reads):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        return super().admin_view(guarded, cacheable)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        hidden = () if roles_of(request.user).is_admin else ACCOUNT_APPS
        apps = [a for a in super().get_app_list(request, app_label) if a["app_label"] not in hidden]
        place = {label: at for at, label in enumerate(FIRST_APPS)}
        return sorted(apps, key=lambda app: place.get(app["app_label"], len(place)))
