from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class DeliveryConfig(AppConfig):
    name = "approvals.delivery"
    label = "delivery"
    verbose_name = _("Mail and webhooks")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        for module in (
            "recipients",
            "email.sender",
            "webhooks.payloads",
            "webhooks.sender",
            "cleanup",
        ):
            import_module(f"{self.name}.{module}")
