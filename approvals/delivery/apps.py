from importlib import import_module

from django.apps import AppConfig, apps
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext_lazy as _

from workflows import periodic


class DeliveryConfig(AppConfig):
    name = "approvals.delivery"
    label = "delivery"
    verbose_name = _("Notifications")
    default_auto_field = "django.db.models.BigAutoField"

    def import_models(self) -> None:
        if not apps.is_installed("approvals"):
            raise ImproperlyConfigured("HITL Desk needs 'approvals' in INSTALLED_APPS.")
        super().import_models()

    def ready(self) -> None:
        for module in (
            "locale",
            "recipients",
            "chat.notices",
            "webhooks.payloads",
            "webhooks.erasing",
        ):
            import_module(f"{self.name}.{module}")
        periodic.found_by(self._import_jobs)

    def _import_jobs(self) -> None:
        for module in ("chat.sender", "email.sender", "webhooks.sender", "cleanup"):
            import_module(f"{self.name}.{module}")
