import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from datetime import date
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from approvals.audit.exporting import FORMATS
from approvals.audit.queries import select
from approvals.audit.verifying import Verification
from hitl_site.server.migrate import prepare_database
from workflows.lib.values import column_text


class Command(BaseCommand):
    help = "Check or export the audit trail."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        tasks = parser.add_subparsers(dest="task", required=True)
        verify = tasks.add_parser("verify", help="check every entry, and print the head hash")
        verify.add_argument(
            "--head", type=a_hash, metavar="HASH", help="an earlier head, which must still be there"
        )
        export = tasks.add_parser("export", help="write entries to standard output, oldest first")
        export.add_argument("--format", choices=FORMATS, default="csv")
        export.add_argument("--since", type=a_day, metavar="DAY", help="the first day, in UTC")
        export.add_argument("--until", type=a_day, metavar="DAY", help="the last day, in UTC")
        export.add_argument("--workflow", default="")

    def handle(self, *args: Any, task: str, **options: Any) -> None:
        prepare_database(migrate_postgres=False)
        if task == "verify":
            self.verify(options["head"])
        else:
            self.export(options["format"], options["since"], options["until"], options["workflow"])

    def verify(self, head: str | None) -> None:
        check, sound = Verification(head), True
        for finding in check.findings():
            self.stdout.write(str(finding))
            sound = False
        if head and check.earlier_at is None:
            self.stdout.write(
                "No entry has the earlier head: the end was cut off, or the chain was rewritten."
            )
            sound = False
        self.stdout.write(f"Entries: {check.count}\nHead: {check.head}")
        if not sound:
            raise CommandError("The audit trail is not as it was written.")
        earlier = f" The earlier head is that of entry {check.earlier_at}." if head else ""
        self.stdout.write(f"The chain is unbroken.{earlier}")

    def export(self, format: str, since: date | None, until: date | None, workflow: str) -> None:
        if since and until and since > until:
            raise CommandError("--since is after --until.")
        # As bytes, so that neither the locale nor the system's line ends change what was hashed.
        sys.stdout.buffer.writelines(
            FORMATS[format].write(select(since, until, column_text(workflow)))
        )


def a_hash(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", text := text.strip().lower()):
        raise ArgumentTypeError("a head is 64 hexadecimal digits")
    return text


def a_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("write a day as 2030-01-31") from None
