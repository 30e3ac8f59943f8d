"""The admin site. Roles decide who gets in: `is_staff` and Django's permissions do not."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.admin import AdminSite
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals.users.roles import roles_of

# The rest holds password hashes and secrets, so no Django permission opens it to auditors.
AUDITED_APPS = ("workflows", "approvals", "delivery")
SECRET_MODELS = ("endpoint", "channel", "storeitem")
PLAINER_NAMES = {"auth": _("People and groups"), "axes": _("Failed sign-ins")}
SHARED_PAGES = ("", "jsi18n")
# Django and django-axes have no Chinese for these, or poor. This puts them in our catalogue.
BORROWED = (
    *(_("Model name"), _("Add link"), _("Change or view list link")),
    *(_(" By %(filter_title)s "), _("None available")),
    *(_("access attempts"), _("access failures"), _("access logs")),
)


class DeskAdminSite(AdminSite):
    site_header = site_title = "HITL Desk"
    index_title = _("Administration")

    def has_permission(self, request: HttpRequest) -> bool:
        return roles_of(request.user).reads_everything

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            reads = request.method in ("GET", "HEAD")
            app, model = f"{request.path_info}/".split("/")[2:4]
            audited = app in (*AUDITED_APPS, *SHARED_PAGES) and model not in SECRET_MODELS
            if not (roles_of(request.user).is_admin or (reads and audited)):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        return super().admin_view(guarded, cacheable)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        place = {label: at for at, label in enumerate(["auth", *AUDITED_APPS])}
        if not roles_of(request.user).is_admin:
            apps = [app for app in apps if app["app_label"] in AUDITED_APPS]
        for app in apps:
            app["name"] = PLAINER_NAMES.get(app["app_label"], app["name"])
        return sorted(apps, key=lambda app: place.get(app["app_label"], len(place)))
