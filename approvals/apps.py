from importlib import import_module

from django.apps import AppConfig


class ApprovalsConfig(AppConfig):
    name = "approvals"

    def ready(self) -> None:
        for module in ("receivers", "audit.receivers", "deadlines", "access"):
            import_module(f"approvals.{module}")
