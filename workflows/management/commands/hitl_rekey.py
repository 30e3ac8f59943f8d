from typing import Any

from django.core.management.base import BaseCommand, CommandError

from workflows.db import sqlite
from workflows.rekeying import rekey


class Command(BaseCommand):
    help = "Encrypt all stored secrets with the first key of HITL_ENCRYPTION_KEY."

    def handle(self, *args: Any, **options: Any) -> None:
        sqlite.queue_all_writers()
        counts = rekey()
        self.stdout.write(f"Values encrypted: {counts['encrypted']}.")
        if counts["locked"]:
            raise CommandError(
                f"Values that no key opens, and that stay as they are: {counts['locked']}. "
                "Add the key that they were stored with to HITL_ENCRYPTION_KEY, and run this again."
            )
