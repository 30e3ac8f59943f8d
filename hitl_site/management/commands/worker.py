from hitl_site.server.migrate import prepare_database
from hitl_site.server.preflight import check_reach, check_worker
from workflows.management.commands import hitl_worker


class Command(hitl_worker.Command):
    help = "Run a worker apart from the web server."
    requires_system_checks = []
    requires_migrations_checks = False

    def prepare(self) -> None:
        check_worker()
        prepare_database(migrate_postgres=False)
        check_reach(alone=False)
