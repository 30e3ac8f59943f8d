"""Our pages of the Django admin. Importing this puts them on the default admin site."""

from importlib import import_module

from django.apps import apps
from django.contrib import admin

from approvals.admin import approvals, policies, runs, store

__all__ = ["approvals", "policies", "register", "runs", "store"]


def register(site: admin.AdminSite) -> None:
    """Add our pages to an admin site of the project's own."""
    if apps.is_installed("approvals.delivery"):
        import_module("approvals.delivery.admin")
    for model in apps.get_models():
        is_ours = model.__module__.startswith(("approvals.", "workflows."))
        if is_ours and admin.site.is_registered(model):
            site.register(model, type(admin.site.get_model_admin(model)))
