"""Prometheus metrics. All come from the database, so every process gives the same figures."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, FloatField, Func, Min, Q, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.registry import Collector

from approvals.models import Approval
from workflows.db import clock
from workflows.models import Heartbeat, Run

MINUTE, HOUR, DAY = 60, 3600, 86_400
BUCKETS = (10, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 4 * HOUR, DAY, 3 * DAY, 7 * DAY)


@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.HITL_METRICS_TOKEN:
        return JsonResponse({"detail": "There is nothing at this address."}, status=404)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token, settings.HITL_METRICS_TOKEN):
        detail = "Send the metrics token, as “Authorization: Bearer TOKEN”."
        return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(Figures()), CONTENT_TYPE_PLAIN_0_0_4)


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        counts = dict(Run.objects.order_by().values_list("status").annotate(count=Count("*")))
        runs = GaugeMetricFamily("hitl_runs", "Runs, by status.", labels=["status"])
        for status in Run.Status.values:
            runs.add_metric([status], counts.get(status, 0))
        yield runs

        queue = Run.objects.due().aggregate(count=Count("*"), since=Min("status_at"))
        pending = Approval.objects.pending().aggregate(count=Count("*"), since=Min("created_at"))
        for name, meaning, value in [
            ("queue_depth", "Runs that wait for a worker.", queue["count"]),
            ("queue_age_seconds", "The longest of those waits.", _age(queue["since"])),
            ("pending_approvals", "Items that wait for a decision.", pending["count"]),
            ("pending_age_seconds", "The age of the oldest such item.", _age(pending["since"])),
            (
                "live_workers",
                "Workers with a current heartbeat.",
                Heartbeat.objects.alive().count(),
            ),
        ]:
            yield GaugeMetricFamily(f"hitl_{name}", meaning, value)
        yield _time_to_decide()


class SecondsBetween(Func):
    """Subtracts two times in SQL. On SQLite, Django's own would call into Python for each row."""

    template = "date_part('epoch', %(expressions)s)"
    arg_joiner = " - "
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "round((julianday(%(expressions)s)) * 86400, 3)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") - julianday(")


def _time_to_decide() -> Metric:
    decided = Approval.objects.filter(status=Approval.Status.DECIDED)
    totals = decided.alias(seconds=SecondsBetween("closed_at", "created_at")).aggregate(
        sum=Sum(SecondsBetween("closed_at", "created_at"), default=0),
        all=Count("*"),
        **{f"le{bound}": Count("status", filter=Q(seconds__lte=bound)) for bound in BUCKETS},
    )
    buckets = [(f"{bound}.0", totals[f"le{bound}"]) for bound in BUCKETS]
    return HistogramMetricFamily(
        "hitl_time_to_decide_seconds",
        "From an item's opening to the decision that closed it.",
        [*buckets, ("+Inf", totals["all"])],
        max(totals["sum"], 0),
    )


def _age(since: datetime | None) -> float:
    return max((clock.now() - since).total_seconds(), 0) if since else 0
