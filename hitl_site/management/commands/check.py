from typing import Any

from django.core.management.commands import check

from workflows.apps import checking


class Command(check.Command):
    help = "Check the installation, the graphs, and the waiting runs that they would block."

    def handle(self, *args: Any, **options: Any) -> None:
        before = checking.set(True)
        try:
            super().handle(*args, **options)
        finally:
            checking.reset(before)
