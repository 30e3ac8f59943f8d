from argparse import ArgumentParser
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from approvals.conf import CENTURY
from approvals.erasure import finding
from approvals.erasure.erasing import carry_out
from approvals.erasure.person import Person
from hitl_site.management.commands.audit import the_run
from hitl_site.management.wording import count_runs
from hitl_site.server.migrate import prepare_database
from workflows.db import clock
from workflows.db.batches import ROWS_AT_ONCE
from workflows.models import Run


class Command(BaseCommand):
    help = "Erase the data of ended runs, for good. Who decided, when and how is kept."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("--field", metavar="NAME", help="a field of the input, at any depth")
        parser.add_argument("--value", metavar="TEXT", help="the person's value in that field")
        which.add_argument(
            "--run", action="append", help="a run's id or key. Repeat it for several"
        )
        which.add_argument(
            "--older-than", metavar="DAYS", type=float, help="days since a run ended"
        )
        parser.add_argument("--dry-run", action="store_true", help="list, and erase nothing")

    def handle(self, *args: Any, dry_run: bool, **options: Any) -> None:
        prepare_database(migrate_postgres=False)
        plan = plan_for(options["field"], options["value"], options["run"], options["older_than"])
        if dry_run:
            self.stdout.write(f"Would erase {count_runs(len(plan.runs))}.")
            self.name("", [] if options["older_than"] is not None else plan.runs)
        else:
            with tqdm(total=len(plan.runs), unit=" runs", disable=None) as bar:
                count = carry_out(plan, None, bar.update)
            self.stdout.write(f"Erased {count_runs(count)}.")
            if count < len(plan.runs):
                self.stdout.write("Some runs changed meanwhile. Run this again.")
        self.tell("And these:", plan.besides)
        self.name(
            "Still open, and left alone. Run this again once they have ended:", plan.open_runs
        )
        self.name("These have the value elsewhere, and are left. --run erases one:", plan.mentions)
        self.tell("In use, and left. Take the value out of these, and run this again:", plan.in_use)

    def tell(self, heading: str, lines: Sequence[str]) -> None:
        if lines:
            self.stdout.write("\n  ".join([heading, *lines]))

    def name(self, heading: str, run_ids: Sequence[UUID]) -> None:
        if heading and run_ids:
            self.stdout.write(heading)
        for start in range(0, len(run_ids), ROWS_AT_ONCE):
            for run in Run.objects.brief().filter(pk__in=run_ids[start : start + ROWS_AT_ONCE]):
                key = f"  {run.key!r}" if run.key else ""
                self.stdout.write(f"  {run.pk}  {run.workflow}  {run.status}{key}")


def plan_for(
    field: str | None, value: str | None, runs: list[str] | None, days: float | None
) -> finding.Plan:
    if (field is None) != (value is None):
        raise CommandError("--field and --value go together.")
    if field is not None and value is not None:
        return finding.for_person(Person(field, value))
    if runs:
        return finding.for_runs([the_run(each).pk for each in runs])
    if days is None or not 0 <= days <= CENTURY:
        raise CommandError(f"--older-than takes a number of days from 0 to {CENTURY}.")
    return finding.for_age(clock.now() - timedelta(days=days))
