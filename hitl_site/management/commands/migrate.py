from typing import Any

from django.core.management.commands import migrate

from hitl_site.server.migrate import schema_lock


class Command(migrate.Command):
    """Django's command, but it takes turns with servers that are starting."""

    def execute(self, *args: Any, **options: Any) -> Any:
        with schema_lock():
            return super().execute(*args, **options)
