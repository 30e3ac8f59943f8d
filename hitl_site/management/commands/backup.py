import contextlib
import os
import sqlite3
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import connection


class Command(BaseCommand):
    help = "Write a consistent copy of the SQLite database, while the desk runs."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="where to write it. It must not exist yet")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError(
                "This desk is on PostgreSQL. Back it up with: "
                'pg_dump --format=custom --file=hitl.dump "$HITL_DATABASE_URL"'
            )
        # It does not migrate first, as other commands do: a backup comes before an upgrade.
        if not (source := Path(connection.settings_dict["NAME"])).exists():
            raise CommandError(f"There is no database at {source}. Set HITL_DATA_DIR.")
        if file.exists():
            raise CommandError(f"{file} exists already. Choose another name.")
        try:
            copy(source, file)
        except (OSError, sqlite3.Error) as error:
            why = getattr(error, "strerror", None) or error
            raise CommandError(f"Cannot write {file}: {why}.") from None
        key = settings.HITL_DATA_DIR / "secret-key"
        self.stdout.write(
            f"Wrote {file} ({file.stat().st_size:,} bytes). Its stored secrets need the desk's "
            f"keys, so keep {key if key.exists() else 'HITL_SECRET_KEY'} and any "
            "HITL_ENCRYPTION_KEY too."
        )


def copy(source: Path, target: Path) -> None:
    """The copy gets its name only once it is whole, and only its owner can read it.

    `VACUUM INTO` reads one snapshot. SQLite's `.backup` starts again at each write of another
    process, and so never ends on a busy desk.
    """
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hitl-backup-") as folder:
        (draft := Path(folder, "draft").absolute()).touch(0o600)
        with contextlib.closing(sqlite3.connect(source, timeout=30)) as database:
            database.execute("VACUUM INTO ?", [str(draft)])
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.rename(target)
