from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from hitl_site.management import file_start
from hitl_site.management.wording import NO_PROJECT
from hitl_site.server.migrate import prepare_database
from workflows.errors import Invalid
from workflows.graphs import registry
from workflows.lib import strict_json
from workflows.models import Heartbeat
from workflows.runs import start as run_start


class Command(BaseCommand):
    help = "Start one run, or one for each row of a file. A server or a worker then runs them."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("workflow")
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("--input", metavar="JSON", help="the input of one run")
        source.add_argument("--file", metavar="PATH", help="CSV, TSV, xlsx, JSON or JSON Lines")
        parser.add_argument("--key", help="the run's key, or with --file, the column of keys")
        parser.add_argument(
            "--config", metavar="JSON", help="configurable, recursion_limit, tags and metadata"
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="print the checked inputs, and start nothing"
        )
        file_start.add_arguments(parser)

    def handle(self, *args: Any, workflow: str, dry_run: bool, **options: Any) -> None:
        if not settings.HITL_PROJECT and workflow not in settings.HITL_GRAPHS:
            try:
                registry.get(workflow)
            except Invalid as error:
                raise Invalid(f"{error} {NO_PROJECT}") from None
        prepare_database(migrate_postgres=False)
        self.config = None if options["config"] is None else strict_json.parse(options["config"])
        run_start.check_settings(workflow, None, self.config)
        if options["file"] is None:
            input = strict_json.parse(options["input"])
            started = self.start_one(workflow, input, options["key"], dry_run)
        else:
            started = file_start.FileStart(self, workflow, self.config, options).run(dry_run)
        if started and not Heartbeat.objects.alive().exists():
            self.stdout.write("No worker is running. Queued runs wait for `hitl serve`.")

    def start_one(self, workflow: str, input: Any, key: str | None, dry_run: bool) -> int:
        if dry_run:
            run_start.check_start(workflow, input, key=key, config=self.config)
            if key and run_start.clashing_keys(workflow, {key: input}, config=self.config):
                raise run_start.KeyTaken(key)
            self.stdout.write(strict_json.dumps(input))
            return 0
        run, new = run_start.start_run(workflow, input, key=key, config=self.config)
        if new:
            self.stdout.write(f"Started run {run.pk}.")
        else:
            self.stdout.write(f"Started nothing: run {run.pk} has this key, and is {run.status}.")
        return int(new)
