import difflib
import getpass
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User  # noqa: TID251
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError
from django.db import IntegrityError

from approvals.conf import GROUPS
from hitl_site.accounts import letters
from hitl_site.accounts.services import add_account
from hitl_site.server.migrate import prepare_database
from workflows.lib.values import column_text

MAX_GROUP_LENGTH = 150


class Command(BaseCommand):
    help = "Add an account."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--group",
            action="append",
            default=[],
            help=f"{', '.join(GROUPS)} or any other, which is created. Repeat it for several",
        )
        parser.add_argument("--admin", action="store_true", help="may do everything")
        parser.add_argument("--email", default="")
        password = parser.add_mutually_exclusive_group()
        password.add_argument(
            "--password-stdin", action="store_true", help="read the password from standard input"
        )
        password.add_argument(
            "--invite", action="store_true", help="mail --email a link at which to choose one"
        )

    def handle(self, *args: Any, name: str, admin: bool, **options: Any) -> None:
        prepare_database(migrate_postgres=False)
        user = checked_user(name, options["email"], admin)
        groups = checked_groups(options["group"])
        if not options["invite"]:
            set_password(user, from_stdin=options["password_stdin"])
        elif user.email and settings.TAKES_PASSWORDS:
            user.set_unusable_password()
        else:
            raise CommandError("--invite needs --email, and a desk that takes passwords.")
        try:
            created = add_account(user, groups)
        except IntegrityError:
            raise name_taken(user.username) from None
        for group in (group for group in created if group not in GROUPS):
            similar = difflib.get_close_matches(group.title(), GROUPS, cutoff=0.8)
            hint = f" It does not have the rights of “{similar[0]}”." if similar else ""
            self.stdout.write(f"Created the group “{group}”.{hint}")
        roles = ", ".join(["admin"] * admin + groups) or "in no group, so it can see nothing yet"
        self.stdout.write(f"Added {user.username} ({roles}).")
        if options["invite"]:
            letters.invite(user, None)
            where = "is above, as no mail server is set" if letters.reaches_nobody() else "is sent"
            self.stdout.write(f"The invitation {where}.")


def checked_user(name: str, email: str, admin: bool) -> User:
    user = User(username=name, email=email, is_staff=admin, is_superuser=admin)
    try:
        user.clean_fields(exclude=["password"])
    except ValidationError as error:
        faults = (f"{field}: {' '.join(said)}" for field, said in error.message_dict.items())
        raise CommandError(" ".join(faults)) from None
    user.clean()
    # Decisions are signed with the name, so two must not differ by case alone.
    if other := User.objects.filter(username__iexact=user.username).first():
        raise name_taken(other.username)
    return user


def name_taken(name: str) -> CommandError:
    return CommandError(f"There is already an account named “{name}”.")


def checked_groups(names: list[str]) -> list[str]:
    groups = list(dict.fromkeys(name.strip() for name in names))
    if any(not group or column_text(group, MAX_GROUP_LENGTH) != group for group in groups):
        raise CommandError(f"A group's name must be 1 to {MAX_GROUP_LENGTH} characters of text.")
    return groups


def set_password(user: User, *, from_stdin: bool) -> None:
    try:
        password = sys.stdin.readline().rstrip("\r\n") if from_stdin else ask_for_password()
        validate_password(password, user)
        user.set_password(password)
    except ValidationError as error:
        raise CommandError(" ".join(error.messages)) from None
    except UnicodeError:
        raise CommandError("The password is not valid UTF-8 text.") from None
    except EOFError:
        raise CommandError("No password was given. In a script, use --password-stdin.") from None


def ask_for_password() -> str:
    password = getpass.getpass("Password: ")
    if getpass.getpass("Password again: ") != password:
        raise CommandError("The two passwords differ.")
    return password
