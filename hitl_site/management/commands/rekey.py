from typing import Any

from hitl_site.server.migrate import prepare_database
from workflows.management.commands import hitl_rekey


class Command(hitl_rekey.Command):
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        prepare_database(migrate_postgres=False)
        super().handle(*args, **options)
