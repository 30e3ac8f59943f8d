from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User  # noqa: TID251
from django.core.management.base import BaseCommand, CommandError

from approvals import audit
from hitl_site.accounts.services import create_token
from hitl_site.models import Token
from hitl_site.server.migrate import prepare_database
from workflows.lib.values import column_text


class Command(BaseCommand):
    help = "Print a new API token for an account. It is shown only this once."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the account that the token acts as")
        parser.add_argument("--label", default="", help="what the token is for")
        parser.add_argument(
            "--scope",
            choices=Token.Scope.values,
            default=Token.Scope.FULL.value,
            help="with `start`, it may start runs and read, and can never decide",
        )
        parser.add_argument("--days", type=int, help="it expires after this many days")

    def handle(
        self, *args: Any, name: str, label: str, scope: str, days: int | None, **options: Any
    ) -> None:
        prepare_database(migrate_postgres=False)
        name = User.normalize_username(column_text(name))
        if not (user := User.objects.filter(username=name).first()):
            raise CommandError(f"There is no account named “{name}”. `hitl adduser` adds one.")
        if not user.is_active:
            raise CommandError(f"The account “{name}” is inactive, so a token would not work.")
        with audit.via("command"):
            self.stdout.write(create_token(user, label, actor=None, scope=scope, days=days))
