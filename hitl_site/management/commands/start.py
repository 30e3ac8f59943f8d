from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from hitl_site.database import prepare_database
from workflows import batches, jsontext, starting
from workflows.models import Heartbeat, Run


class Command(BaseCommand):
    help = "Start one run, or one for each row of a file. A server or a worker then runs them."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("workflow")
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("--input", metavar="JSON", help="the input of one run")
        source.add_argument("--file", metavar="PATH", help="a CSV file with a header row")
        parser.add_argument(
            "--key", help="makes it safe to repeat: the run's key, or with --file, its column"
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="print the checked inputs, and start nothing"
        )

    def handle(
        self, *args: Any, workflow: str, key: str | None, dry_run: bool, **options: Any
    ) -> None:
        prepare_database(migrate_postgres=False)
        if options["file"] is None:
            started = self.start_one(workflow, jsontext.parse(options["input"]), key, dry_run)
        else:
            started = self.start_rows(workflow, Path(options["file"]), key, dry_run)
        if started and not Heartbeat.objects.alive().exists():
            self.stdout.write("No worker is running. Queued runs wait for `hitl serve`.")

    def start_one(self, workflow: str, input: Any, key: str | None, dry_run: bool) -> int:
        if dry_run:
            drafts = [starting.draft_run(workflow, input, key=key)]
            if clashes := starting.clashing_keys(drafts):
                raise starting.KeyTaken(clashes[0])
            self.show(drafts)
            return 0
        run, new = starting.start_run(workflow, input, key=key)
        if new:
            self.stdout.write(f"Started run {run.pk}.")
        else:
            self.stdout.write(f"Started nothing: run {run.pk} has this key, and is {run.status}.")
        return int(new)

    def start_rows(self, workflow: str, file: Path, key: str | None, dry_run: bool) -> int:
        drafts = batches.draft_runs(workflow, batches.read_table(file), key_column=key)
        if dry_run:
            self.show(drafts)
            return 0
        result = starting.start_batch(drafts)
        said = [f"Started {_runs(result.started) if result.started else 'nothing'}."]
        if result.existing:
            said.append(f"The file's keys match {_runs(result.existing)} started before.")
        elif not drafts:
            said.append("The file has no rows below its header.")
        elif key is None:
            said.append("Without --key, repeating this command starts them again.")
        self.stdout.write(" ".join(said))
        return result.started

    def show(self, drafts: Sequence[Run]) -> None:
        for draft in drafts:
            self.stdout.write(jsontext.dumps(draft.input))


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"
