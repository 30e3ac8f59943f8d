from collections.abc import Collection
from typing import Any

from django.conf import settings
from django.core.management.commands import check
from django.db import DatabaseError, InterfaceError

from approvals.models import NodeForm
from approvals.node_forms.foresight import foresee
from workflows.apps import checking
from workflows.checks.graphs import has_tables
from workflows.graphs import registry


class Command(check.Command):
    help = "Check the installation, the graphs, and the waiting runs that they would block."

    def handle(self, *args: Any, **options: Any) -> None:
        is_whole = not (args or options["tags"] or options["list_tags"])
        if settings.HITL_PROJECT and is_whole and options["verbosity"]:
            self.list_questions(settings.HITL_PROJECT.graphs)
        before = checking.set(True)
        try:
            super().handle(*args, **options)
        finally:
            checking.reset(before)

    def list_questions(self, own: Collection[str]) -> None:
        forms = stored_forms()
        for name, workflow in registry.workflows().items():
            if name not in own:
                continue
            found = list(foresee(workflow, [each for each in forms if each.workflow == name]))
            self.stdout.write(f"{name}:" if found else f"{name}: no question found")
            for each in found:
                self.stdout.write(f"  {each.node}" + (each.place and f" ({each.place})"))
                self.stdout.write(f"    {each.kind}: {each.answers}")
                if each.note:
                    self.stdout.write(f"    {each.note}")
        self.stdout.write("")


def stored_forms() -> list[NodeForm]:
    try:
        return list(NodeForm.objects.all()) if has_tables(NodeForm) else []
    except (DatabaseError, InterfaceError):
        return []  # The check of the waiting runs reports this.
