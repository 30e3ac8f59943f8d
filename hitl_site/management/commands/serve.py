import socket
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User  # noqa: TID251
from django.core.management.base import BaseCommand, CommandError

from approvals.delivery.links import remember_address
from hitl_site.demo import prepare_demo
from hitl_site.management.wording import NO_PROJECT
from hitl_site.server.migrate import prepare_database
from hitl_site.server.preflight import check_other_servers, check_reach, check_server
from hitl_site.server.processes import serve
from hitl_site.server.reloading import serve_and_reload
from workflows.management.startup import load_workflows

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
BACKLOG = 1024


class Command(BaseCommand):
    help = "Serve the inbox and the API, with a worker."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
        parser.add_argument("--demo", action="store_true", help="add accounts and sample runs")
        parser.add_argument("--no-worker", action="store_true", help="leave runs to `hitl worker`")
        parser.add_argument(
            "--reload", action="store_true", help="restart when the project's code or .env changes"
        )

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        check_server(host, with_worker=not options["no_worker"])
        # Fail before anything is changed if the address cannot be had.
        with listen(host, port) as trial:
            port = trial.getsockname()[1]
        if options["reload"]:
            self.reload(host, port, options)
            return
        shown = EVERY_ADDRESS.get(host, host)
        shown = f"[{shown}]" if ":" in shown else shown
        settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, shown]
        settings.HITL_URL = settings.HITL_URL or f"http://{shown}:{port}"

        prepare_database(migrate_postgres=True)
        check_reach(alone=not options["no_worker"])
        check_other_servers()
        remember_address()
        signing_in = prepare_demo() if options["demo"] else sign_in_hint()
        if not (settings.HITL_PROJECT or options["demo"]):
            self.stdout.write(NO_PROJECT)
        load_workflows(self)

        def announce() -> None:
            self.stdout.write(f"\nHITL Desk is at {settings.HITL_URL}\n{signing_in}")
            self.stdout.flush()

        serve(listen(host, port), with_worker=not options["no_worker"], on_ready=announce)

    def reload(self, host: str, port: int, options: dict[str, Any]) -> None:
        if not settings.HITL_PROJECT:
            raise CommandError(f"--reload has no project to watch. {NO_PROJECT}")
        flags = [f"--{name.replace('_', '-')}" for name in ("demo", "no_worker") if options[name]]
        arguments = ["--host", host, "--port", str(port), *flags]
        serve_and_reload(settings.HITL_PROJECT, arguments, partial(print, flush=True))


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # With "::", over IPv4 too.
        return socket.create_server(
            (host, port), family=family, backlog=BACKLOG, dualstack_ipv6=host == "::"
        )
    except (OSError, OverflowError) as error:
        why = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise CommandError(f"Cannot listen on {host}:{port}: {why}. Try another --port.") from None


def sign_in_hint() -> str:
    if User.objects.exists():
        return ""
    return "There are no accounts yet. Add one with: hitl adduser NAME --admin"
