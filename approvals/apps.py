from importlib import import_module

from django.apps import AppConfig, apps
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext_lazy as _


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Approvals")
    default_auto_field = "django.db.models.BigAutoField"

    def import_models(self) -> None:
        """No system check can run until the models are imported, and ours need these apps'."""
        for name in ("workflows", "django.contrib.auth"):
            if not apps.is_installed(name):
                raise ImproperlyConfigured(f"HITL Desk needs {name!r} in INSTALLED_APPS.")
        super().import_models()

    def ready(self) -> None:
        for module in (
            "checks",
            "inbox.lifecycle",
            "inbox.deadlines",
            "inbox.staffing",
            "inbox.snoozing",
            "config.waiting",
            "audit.append_only",
            "audit.receivers",
            "search.receivers",
            "users.receivers",
            "orders.records",
            "orders.assessing",
            "orders.late",
            "config.blocking",
        ):
            import_module(f"approvals.{module}")
        from workflows import periodic
        from workflows.graphs import registry

        periodic.found_by(_import_jobs)
        registry.BEFORE_LOADING.append(_serve_local_clients)


def _import_jobs() -> None:
    from approvals.erasure import retention  # noqa: F401
    from approvals.threads import firing  # noqa: F401


def _serve_local_clients() -> None:
    from approvals.langgraph_api.in_process import InProcess
    from workflows.langgraph_internals import serve_local_clients

    serve_local_clients(InProcess)
