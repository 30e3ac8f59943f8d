"""The `hitl` command. It first makes sure that `workflows` and `approvals` are our packages."""

import contextlib
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import NoReturn

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line, get_commands
from django.db import InterfaceError, OperationalError

from hitl_site.installation import DISTRIBUTION, import_own_packages

COMMANDS = {
    "serve": "serve the inbox and the API, with a worker",
    "worker": "run a worker apart from the web server",
    "start": "start one run, or one for each row of a file",
    "adduser": "add an account",
    "token": "print a new API token for an account",
    "prune": "delete the checkpoints of ended runs",
    "erase": "erase a person's data, or that of old runs",
    "audit": "verify or export the audit trail",
    "config": "export or apply policies, forms and reasons",
    "backup": "copy a SQLite desk while it runs",
    "rekey": "encrypt stored secrets with the newest key",
    "check": "check the installation",
    "migrate": "create or upgrade the database",
}
# Django's commands that a person may well run before any of ours has made the database.
NEED_THE_DATABASE = {"changepassword", "createsuperuser"}
# These commands' own changes are audited as the system's, and not as a command's.
SERVERS = {"serve", "worker", "hitl_worker", "runserver"}
INTERRUPTED = 130


def main() -> None:
    arguments = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        # Under a bare locale or a Windows pipe, printing a customer's name would otherwise fail.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments in ([], ["-h"], ["--help"], ["help"]):
        print(overview())
    elif arguments in (["--version"], ["version"]):
        print(f"hitl {version(DISTRIBUTION)}")
    else:
        try:
            run(arguments)
            sys.stdout.flush()
        except CommandError as error:
            stop(str(error), error.returncode)
        except ImproperlyConfigured as error:
            stop(str(error))
        except (OperationalError, InterfaceError) as error:
            why = str(error).strip().partition("\n")[0]
            stop(f"Cannot use the database: {why}")
        except KeyboardInterrupt:
            stop("Interrupted.", INTERRUPTED)
        except BrokenPipeError:
            # The reader has left, as `head` does. Python would complain again on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)


def overview() -> str:
    lines = [
        "HITL Desk puts people in the loop of LangGraph workflows.",
        "",
        "Usage: hitl COMMAND [OPTIONS]",
        "",
        *(f"  {name:<9}{purpose}" for name, purpose in COMMANDS.items()),
        "",
        "`hitl COMMAND --help` gives the options. To look around, try `hitl serve --demo`.",
        "Django's own commands work too, and `hitl help --commands` lists them.",
    ]
    return "\n".join(lines)


def run(arguments: Sequence[str]) -> None:
    try:
        import_own_packages()
    except ImproperlyConfigured as clash:
        sys.exit(str(clash))  # Not through `stop`, which needs `workflows` to be ours.
    os.environ["DJANGO_SETTINGS_MODULE"] = "hitl_site.settings"
    # Django would hide an error in the settings behind "Unknown command".
    with importing():
        django.setup()
    from approvals import audit
    from hitl_site.accounts.audit import recording_saves
    from hitl_site.server.migrate import prepare_database
    from workflows.errors import Refused

    name = arguments[0]
    if name != "help" and name not in get_commands():
        raise CommandError(f"There is no command “{name}”. Choose from: {', '.join(COMMANDS)}.")
    if name in NEED_THE_DATABASE:
        prepare_database(migrate_postgres=False)
    # The flag makes Django pass a CommandError on, and not print it behind its class name.
    flags = [] if name == "help" else ["--traceback"]
    watch = recording_saves if name in NEED_THE_DATABASE else contextlib.nullcontext
    try:
        with audit.via("system" if name in SERVERS else "command"), watch():
            execute_from_command_line(["hitl", name, *flags, *arguments[1:]])
    except Refused as error:
        stop(str(error))


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Pause garbage collection. Modules live as long as the process, so it would only add delay."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def stop(message: str, status: int = 1) -> NoReturn:
    from workflows.lib.redaction import redact

    print(redact(message), file=sys.stderr)
    sys.exit(status)
