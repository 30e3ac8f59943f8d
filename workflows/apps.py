from collections.abc import Callable
from contextvars import ContextVar
from importlib import import_module

from django.apps import AppConfig
from django.core import checks
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

# Django runs every check, whatever its tag, before `migrate` and most other commands. Ours import
# the user's graphs and read the database, so they wait until the `check` command sets this.
checking = ContextVar("checking", default=False)


def on_request(path: str) -> Callable[..., list[checks.CheckMessage]]:
    return lambda **kwargs: import_string(path)() if checking.get() else []


class WorkflowsConfig(AppConfig):
    name = "workflows"
    verbose_name = _("Workflows")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        import_module("workflows.imports.start")  # For its chore.
        checks.register(on_request("workflows.checks.check_graphs"), "graphs")
        checks.register(on_request("workflows.checks.check_runs"), "runs")
