import contextlib
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from datetime import date
from pathlib import Path
from typing import Any
from uuid import UUID

from django.core.management.base import BaseCommand, CommandError
from django.db.models import Q

from approvals.audit import append_only, evidence, matching
from approvals.audit.exporting import FORMATS
from approvals.audit.queries import select
from approvals.audit.verifying import Verification
from hitl_site.server.migrate import prepare_database
from workflows.lib.values import column_text
from workflows.models import Run


class Command(BaseCommand):
    help = "Check or export the audit trail."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        tasks = parser.add_subparsers(dest="task", required=True)
        verify = tasks.add_parser("verify", help="check every entry, and print the head hash")
        verify.add_argument(
            "--head", type=a_hash, metavar="HASH", help="an earlier head, which must still be there"
        )
        verify.add_argument(
            "--evidence",
            type=Path,
            metavar="FILE",
            help="a run's evidence, which must be unaltered",
        )
        one_run = tasks.add_parser("evidence", help="write one run's evidence to standard output")
        one_run.add_argument("run", help="the run's id or key")
        export = tasks.add_parser("export", help="write entries to standard output, oldest first")
        export.add_argument("--format", choices=FORMATS, default="csv")
        export.add_argument("--since", type=a_day, metavar="DAY", help="the first day, in UTC")
        export.add_argument("--until", type=a_day, metavar="DAY", help="the last day, in UTC")
        export.add_argument("--workflow", default="")

    def handle(self, *args: Any, task: str, **options: Any) -> None:
        prepare_database(migrate_postgres=False)
        if task == "verify":
            self.verify(options["head"], options["evidence"])
        elif task == "evidence":
            sys.stdout.buffer.write(evidence.export(the_run(options["run"]), None))
        else:
            self.export(options["format"], options["since"], options["until"], options["workflow"])

    def verify(self, head: str | None, file: Path | None = None) -> None:
        if file:
            self.verify_evidence(file)
        check, sound = Verification(head), True
        for finding in check.findings():
            self.stdout.write(str(finding))
            sound = False
        if head and check.earlier_at is None:
            self.stdout.write(
                "No entry has the earlier head: the end was cut off, or the chain was rewritten."
            )
            sound = False
        rows_match = True
        for mismatch in matching.all_mismatches():
            self.stdout.write(column_text(" ".join(mismatch.split())))
            rows_match = False
        if not append_only.is_protected():
            self.stderr.write(
                "The database's triggers against changing the trail are gone. "
                "`hitl migrate` puts them back."
            )
        self.stdout.write(f"Entries: {check.count}\nHead: {check.head}")
        if not sound:
            raise CommandError("The audit trail is not as it was written.")
        if not rows_match:
            raise CommandError("The stored decisions are not as the audit trail recorded them.")
        earlier = f" The earlier head is that of entry {check.earlier_at}." if head else ""
        self.stdout.write(f"The chain is unbroken.{earlier}")
        self.stdout.write("Every stored decision matches it.")
        for note in check.notes():
            self.stdout.write(note)

    def verify_evidence(self, file: Path) -> None:
        try:
            entry = evidence.entry_of(file.read_bytes())
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
        if entry is None:
            raise CommandError(f"{file} was altered, or was not exported by this desk.")
        self.stdout.write(f"{file} is as it was exported, in entry {entry.number}.")

    def export(self, format: str, since: date | None, until: date | None, workflow: str) -> None:
        if since and until and since > until:
            raise CommandError("--since is after --until.")
        # As bytes, so that neither the locale nor the system's line ends change what was hashed.
        sys.stdout.buffer.writelines(
            FORMATS[format].write(select(since, until, column_text(workflow)))
        )


def the_run(name: str) -> Run:
    found = Q(key=column_text(name))
    with contextlib.suppress(ValueError):
        found |= Q(pk=UUID(name))
    if len(runs := list(Run.objects.brief().filter(found)[:5])) == 1:
        return runs[0]
    if not runs:
        raise CommandError(f"No run has the id or key “{name}”.")
    named = ", ".join(f"{run.pk} ({run.workflow})" for run in runs)
    raise CommandError(f"Several runs have that key. Give one of their ids: {named}.")


def a_hash(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", text := text.strip().lower()):
        raise ArgumentTypeError("a head is 64 hexadecimal digits")
    return text


def a_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("write a day as 2030-01-31") from None
