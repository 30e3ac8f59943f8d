"""`hitl start --file`."""

import shlex
from argparse import ArgumentParser, ArgumentTypeError
from collections import Counter
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand
from tqdm import tqdm

from approvals.runs.outcomes import rejected_among
from hitl_site.management.wording import count_runs
from workflows.errors import Conflict, Invalid
from workflows.graphs import registry
from workflows.imports import layouts
from workflows.imports import start as import_start
from workflows.imports.names import Unmatched
from workflows.imports.suggestions import suggest
from workflows.imports.tables import MOST_BYTES, Options, Table
from workflows.imports.tally import Tally, note_if_seen, tally
from workflows.imports.validation import BadRows, CheckedFile, check_file, open_table
from workflows.models import Batch, Run

# Shown only on a terminal, and only when the work takes a moment.
progress_bar = partial(tqdm, unit=" rows", disable=None, leave=False, delay=0.3)
PAIRS = ("map", "set", "only")


def add_arguments(parser: ArgumentParser) -> None:
    columns = parser.add_argument_group("for a file whose columns are not the workflow's fields")
    pair = partial(columns.add_argument, action="append", type=_pair, default=[])
    pair("--map", metavar="FIELD=COLUMN", help="read that column as that field")
    pair("--set", metavar="FIELD=VALUE", help="give every row that value")
    pair("--only", metavar="COLUMN=VALUE", help="read only the rows with that cell")
    columns.add_argument("--combine", action="store_true", help="one run for all rows with a key")
    columns.add_argument(
        "--sum", action="append", default=[], metavar="FIELD", help="add it up over those rows"
    )
    files = parser.add_argument_group("for a file that leaves something open")
    files.add_argument("--decimal-mark", choices=[".", ","], metavar="MARK", help=". or ,")
    files.add_argument("--encoding", help="such as utf-8, gb18030, big5 or cp1252")
    files.add_argument("--header-row", type=int, metavar="N")
    files.add_argument("--sheet", metavar="NAME")
    files.add_argument("--hidden-rows", choices=["skip", "read"])
    files.add_argument("--quotes", choices=["csv", "text"], help="whether they enclose cells")
    before = parser.add_argument_group("for rows that were started before")
    flag = partial(before.add_argument, action="store_true")
    flag("--skip-changed", help="skip those whose input differs, and start the rest")
    flag("--resend", help="send rejected ones again if corrected, and cancelled ones")
    flag("--again", help="without --key, start them all once more")


class FileStart:
    def __init__(
        self, command: BaseCommand, workflow: str, config: Any, given: dict[str, Any]
    ) -> None:
        self.command, self.workflow, self.config, self.given = (
            command,
            registry.get(workflow),
            config,
            given,
        )
        self.path = Path(given["file"])
        chosen = {each.name: given[each.name] for each in fields(Options)}
        chosen.update({name: _unique(name, given[name]) for name in PAIRS})
        self.options = Options(**chosen)

    def run(self, dry_run: bool) -> int:
        """Returns how many runs it started."""
        file, layout = self._checked()
        found = tally(file, Run.objects.all(), rejected_among)
        self._require_no_changes(file, found)
        note_if_seen(file, found, self.path.name)
        for note in file.notes:
            self.command.stderr.write(note, str)
        if dry_run:
            if found.counts["new"] < len(file.rows):
                self.command.stderr.write(_in_words(found.counts), str)
            for row in file.rows:
                self.command.stdout.write(row.text)
            return 0
        if not file.rows:
            why = (
                "No row is left." if self.options.only else "The file has no rows below its header."
            )
            self.command.stdout.write(f"Started nothing. {why}")
            return 0
        if layouts.has_choices(self.options):
            layouts.remember(self.workflow.name, None, layout, self.options)
        counts = self._start(file, found)
        return counts["new"] + counts["resent"]

    def _checked(self) -> tuple[CheckedFile, str]:
        try:
            with self.path.open("rb") as source:
                content = source.read(MOST_BYTES + 1)
        except OSError as error:
            raise Invalid(f"Cannot read {self.path}: {error.strerror}.") from None
        table = open_table(self.workflow, content, self.options)
        layout = layouts.layout_of(table)
        try:
            return self._check(table), layout
        except Unmatched as error:
            # Only now, so that what is remembered never changes a command that works without it.
            own = layouts.own(self.workflow.name, None, layout, self.options)
            if not own or layouts.has_choices(self.options):
                raise Invalid(f"{error} {self._advice(table, layout)}") from None
        self.options = own
        self.command.stderr.write(f"As last time for these headings: {_flags(own)}", str)
        return self._check(open_table(self.workflow, content, own)), layout

    def _check(self, table: Table) -> CheckedFile:
        return check_file(
            self.workflow.name,
            table,
            self.options,
            config=self.config,
            again=self.given["again"],
            progress=partial(progress_bar, desc="Checking"),
        )

    def _advice(self, table: Table, layout: str) -> str:
        likely = suggest(self.workflow, table, self.options)
        if not layouts.has_choices(self.options):
            likely = layouts.anyones(self.workflow.name, layout, self.options) or likely
        if likely.map == self.options.map:
            return "Name a field's column with --map FIELD=COLUMN."
        return f"If these are right, use: {_flags(likely)}"

    def _require_no_changes(self, file: CheckedFile, found: Tally) -> None:
        """A script must not take a changed order for one that is dealt with."""
        skip = "To start the other rows, use --skip-changed."
        faults = {
            n: f"The key “{key}” belongs to a run with other input. {skip}"
            for n, key in found.changed.items()
        }
        if not self.given["resend"]:
            advice = "was rejected or cancelled. To send this in its place, use --resend."
            faults |= {
                n: f"The key “{key}” belongs to a run with other input, which {advice}"
                for n, key in found.corrected.items()
            }
        if faults and not self.given["skip_changed"]:
            raise BadRows(faults, len(file.rows))

    def _start(self, file: CheckedFile, found: Tally) -> Counter[str]:
        resends = found.counts["resent"] * self.given["resend"]
        counts = Counter(repeated=len(file.rows))
        if found.counts["new"] or resends:
            batch = import_start.open_batch(file, found, self.path.name)
            import_start.confirm(batch, resend=self.given["resend"])
            with progress_bar(desc="Starting", total=len(file.rows)) as bar:
                counts = import_start.start_rows(batch, file.rows, bar.update, again=file.again)
            if Batch.objects.filter(pk=batch.pk, stopped_at__isnull=False).exists():
                raise Conflict("This import was stopped on its page. No further row starts.")
        started = counts["new"] + counts["resent"]
        said = [f"Started {count_runs(started) if started else 'nothing'}."]
        if counts["resent"]:
            said.append(f"Sent in place of a rejected or cancelled run: {counts['resent']:,}.")
        if (skipped := len(file.rows) - started) and file.rows[0].key:
            said.append(f"The file's keys match {count_runs(skipped)} started before.")
        elif skipped:
            said.append(f"Its rows started {count_runs(skipped)} before. --again repeats them.")
        if found.counts["changed"]:
            said.append(f"Of those, rows with other input: {found.counts['changed']:,}.")
        if found.counts["resent"] and not resends:
            said.append(f"--resend would send {found.counts['resent']:,} again.")
        self.command.stdout.write(" ".join(said))
        return counts


def _in_words(counts: Counter[str]) -> str:
    said = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("new", "repeated", "changed"))
    return said + (
        f", {counts['resent']:,} that --resend would send again." if counts["resent"] else "."
    )


def _flags(options: Options) -> str:
    words = [
        w for n in PAIRS for k, v in getattr(options, n).items() for w in (f"--{n}", f"{k}={v}")
    ]
    words += ["--key", options.key] if options.key else []
    words += ["--combine"] * options.combine
    return shlex.join(words + [word for name in options.sum for word in ("--sum", name)])


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise ArgumentTypeError("write a name, an equals sign and what goes with it")
    return name.strip(), value.strip()


def _unique(flag: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    if len(found := dict(pairs)) < len(set(pairs)):
        raise Invalid(f"--{flag} has two values for one name. Give one.")
    return found
