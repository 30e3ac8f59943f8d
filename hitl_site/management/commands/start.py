from argparse import ArgumentParser
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from tqdm import tqdm

from hitl_site.management.wording import NO_PROJECT, count_runs
from hitl_site.server.migrate import prepare_database
from workflows.errors import Invalid
from workflows.graphs import registry
from workflows.imports import start as import_start
from workflows.imports.tables import MOST_BYTES, Options
from workflows.imports.validation import check_file
from workflows.lib import strict_json
from workflows.models import Heartbeat
from workflows.runs import start as run_start

# Shown only on a terminal, and only when the work takes a moment.
progress_bar = partial(tqdm, unit=" rows", disable=None, leave=False, delay=0.3)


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
        files = parser.add_argument_group("for a file that leaves something open")
        files.add_argument("--decimal-mark", choices=[".", ","], metavar="MARK", help=". or ,")
        files.add_argument("--encoding", help="such as utf-8, gb18030, big5 or cp1252")
        files.add_argument("--header-row", type=int, metavar="N")
        files.add_argument("--sheet", metavar="NAME")
        files.add_argument("--again", action="store_true", help="repeat a file that has no keys")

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
            reading = Options(**{each.name: options[each.name] for each in fields(Options)})
            started = self.start_file(
                workflow, Path(options["file"]), reading, dry_run, options["again"]
            )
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

    def start_file(
        self, workflow: str, path: Path, options: Options, dry_run: bool, again: bool
    ) -> int:
        try:
            with path.open("rb") as source:
                content = source.read(MOST_BYTES + 1)
        except OSError as error:
            raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
        file = check_file(
            workflow,
            content,
            options,
            config=self.config,
            progress=partial(progress_bar, desc="Checking"),
        )
        for note in file.notes:
            self.stderr.write(note, str)
        if dry_run:
            for row in file.rows:
                self.stdout.write(strict_json.dumps(row.input))
            return 0
        if not file.rows:
            self.stdout.write("Started nothing. The file has no rows below its header.")
            return 0

        batch = import_start.open_batch(file, path.name, again=again)
        with progress_bar(desc="Starting", total=len(file.rows)) as bar:
            result = import_start.start_rows(batch, file.rows, bar.update)
        said = [f"Started {count_runs(result.started) if result.started else 'nothing'}."]
        if result.existing and options.key:
            said.append(f"The file's keys match {count_runs(result.existing)} started before.")
        elif result.existing:
            earlier = count_runs(result.existing)
            said.append(f"This file started {earlier} before. --again repeats them.")
        self.stdout.write(" ".join(said))
        return result.started
