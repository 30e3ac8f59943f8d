from collections.abc import Callable
from contextvars import ContextVar

from django.apps import AppConfig
from django.core import checks
from django.db.backends.signals import connection_created
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from workflows import periodic
from workflows.db import clock

# Django runs every ordinary check before `migrate` and most other commands. Those that import the
# user's graphs and read the database wait for `check --deploy`, or until `hitl check` sets this.
checking = ContextVar("checking", default=False)


def deep_check(path: str, *, deploy: bool) -> Callable[..., list[checks.CheckMessage]]:
    """A check that loads graphs. It runs for `hitl check`, or else for `check --deploy`."""
    return lambda **kwargs: import_string(path)() if checking.get() != deploy else []


def _import_jobs() -> None:
    # Not by `import_module`, as a project may have taken these names. See `graphs.user_paths`.
    from workflows.imports import start, stop  # noqa: F401
    from workflows.runs import thread_runs  # noqa: F401
    from workflows.store import rows  # noqa: F401


class WorkflowsConfig(AppConfig):
    name = "workflows"
    verbose_name = _("Workflows")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        periodic.found_by(_import_jobs)
        connection_created.connect(clock.follow)
        checks.register(import_string("workflows.checks.set_up.check_set_up"))
        for tag in ("graphs", "runs"):
            for deploy in (False, True):
                check = deep_check(f"workflows.checks.graphs.check_{tag}", deploy=deploy)
                checks.register(check, tag, deploy=deploy)
