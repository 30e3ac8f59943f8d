"""Tells a load balancer or a script whether this process can serve."""

import functools

from django.db import DatabaseError, InterfaceError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from hitl_site.monitoring.metrics import metrics
from workflows.db import disk
from workflows.models import Heartbeat
from workflows.pubsub import hub


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except (DatabaseError, InterfaceError):
        return JsonResponse({"detail": "The database cannot be reached."}, status=503)
    return JsonResponse({"status": "ok"})


@require_safe
@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    """Ready if the database is, and has room. Decisions need no worker or channel layer."""
    database, workers = "not migrated", None
    try:
        # A database that is ahead of this code is in the middle of a rolling upgrade.
        if _last_migrations() <= set(MigrationRecorder(connection).applied_migrations()):
            reported = list(Heartbeat.objects.alive().values_list("disk", flat=True))
            database, workers = disk.shortage(reported) or "ok", len(reported)
    except (DatabaseError, InterfaceError):
        database = "unreachable"
    # One run's large state must not take the server away from everyone's decisions.
    is_ready = database in ("ok", disk.NEARLY_FULL)
    report = {
        "status": "ok" if is_ready else "unavailable",
        "database": database,
        "channel_layer": "live" if hub.is_live else "polling",
        "workers": workers,
    }
    return JsonResponse(report, status=200 if is_ready else 503)


@functools.cache
def _last_migrations() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).graph.leaf_nodes())


PROBES = {"/healthz": healthz, "/readyz": readyz, "/metrics": metrics}


class Probes(MiddlewareMixin):
    """Probes call a process by its IP address, so these come before any check of host or scheme."""

    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        view = PROBES.get(request.path_info)
        return view(request) if view else None
