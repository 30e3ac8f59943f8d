from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Approvals")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        for module in (
            "inbox.lifecycle",
            "inbox.deadlines",
            "audit.receivers",
            "search.receivers",
            "users.receivers",
        ):
            import_module(f"approvals.{module}")
