import shutil
from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from approvals.conf import CENTURY
from hitl_site.examples import scratch
from hitl_site.management.wording import count_runs
from hitl_site.server.migrate import prepare_database
from workflows.db import clock
from workflows.history.pruning import prunable, prune, pruned_among


class Command(BaseCommand):
    help = "Delete the checkpoints of ended runs. Their outcome and audit trail are kept."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--older-than", metavar="DAYS", type=float, required=True, help="days since a run ended"
        )
        parser.add_argument("--dry-run", action="store_true", help="count, and delete nothing")
        parser.add_argument(
            "--chats", action="store_true", help="finished chats too, which then cannot go on"
        )

    def handle(self, *args: Any, older_than: float, chats: bool, **options: Any) -> None:
        if not 0 <= older_than <= CENTURY:
            raise CommandError(f"--older-than takes a number of days from 0 to {CENTURY}.")
        prepare_database(migrate_postgres=False)
        before = clock.now() - timedelta(days=older_than)
        runs = prunable(before, chats=chats)
        count = runs.count()
        spared = prunable(before, chats=True).count() - count
        if options["dry_run"]:
            self.stdout.write(f"Would prune {count_runs(count)}.")
        else:
            done = sum(1 for _ in tqdm(prune(runs), total=count, unit=" runs", disable=None))
            self.stdout.write(f"Pruned {count_runs(done)}.")
            _remove_scratch_folders()
        if spared:
            self.stdout.write(
                f"Left {count_runs(spared)} of chats, or of workflows that are not served, as "
                "they may take another message. --chats includes them."
            )


def _remove_scratch_folders() -> None:
    """Those of all pruned runs, as an earlier prune may have been cut off, or run elsewhere."""
    folders, faults = scratch.folders(), []
    for run_id in pruned_among(folders):
        try:
            shutil.rmtree(folders[run_id])
        except OSError as error:
            faults.append(f"Cannot delete {folders[run_id]}: {error.strerror or error}.")
    if faults:
        raise CommandError("\n".join(faults))
