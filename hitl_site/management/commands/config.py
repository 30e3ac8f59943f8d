import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand
from django.db import transaction

from approvals.config import files, sections
from approvals.config.changing import submit
from hitl_site.server.migrate import prepare_database
from workflows.errors import Invalid
from workflows.lib import json_diff, strict_json


class Command(BaseCommand):
    help = "Export or apply policies, forms, reasons and order rules as one JSON file."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        tasks = parser.add_subparsers(dest="task", required=True)
        tasks.add_parser("export", help="write them to standard output")
        apply = tasks.add_parser(
            "apply", help="make each section of the file all that the desk has"
        )
        apply.add_argument("file", type=Path)
        apply.add_argument("--dry-run", action="store_true", help="say what would change")

    def handle(self, *args: Any, task: str, **options: Any) -> None:
        prepare_database(migrate_postgres=False)
        if task == "export":
            self.stdout.write(json.dumps(files.export(), ensure_ascii=False, indent=2))
        else:
            self.apply(options["file"], options["dry_run"])

    def apply(self, path: Path, dry_run: bool) -> None:
        try:
            changes = files.changes_in(strict_json.parse(path.read_bytes()))
        except OSError as error:
            raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
        warnings = files.warnings_of(changes)
        # Only the database can tell that two forms are for one node.
        with transaction.atomic():
            sections.write(changes, None)
            transaction.set_rollback(True)
        for each in changes:
            self.describe(each)
        for warning in warnings:
            self.stderr.write(f"Warning: {warning}", str)
        if dry_run or not changes:
            self.stdout.write("Nothing was changed." if changes else "There is nothing to change.")
        elif run := submit(None, changes):
            self.stdout.write(f"This waits for two policy managers, in run {run.pk}.")
        else:
            self.stdout.write(f"Changes applied: {len(changes)}.")

    def describe(self, change: sections.Change) -> None:
        before, after = change["before"], change["after"]
        verb = "change" if before and after else "add" if after else "delete"
        self.stdout.write(f"{change['section']}: {verb} “{change['name']}”")
        for each in json_diff.changes(before, after) if before and after else ():
            values = " → ".join(strict_json.dumps(side) for side in (each.before, each.after))
            self.stdout.write(f"  {'.'.join(map(str, each.path))}: {values}")
