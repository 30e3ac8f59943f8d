"""The region that follows an imported file's runs."""

from django.db.models import Count

from approvals.live.registry import Content, as_id, region
from approvals.runs.imports import get_batch
from workflows.db.user_model import User
from workflows.imports.start import batch_topic, not_begun
from workflows.models import BatchRow, Run
from workflows.pubsub import RUNS

# Counting takes time in proportion to the rows, so a large file is counted less often.
ROWS_A_SECOND_OF_REST = 10_000


@region("batch", is_list=True)
def progress(user: User, batch_id: str) -> Content:
    batch = get_batch(user, as_id(batch_id))
    own = batch.started.filter(kind__in=BatchRow.STARTED)
    counts = dict(own.order_by().values_list("run__status").annotate(Count("pk")))
    started, is_open = (
        sum(counts.values()),
        not (batch.finished_at or batch.stopped_at or batch.error),
    )
    planned = batch.counts["new"] + batch.counts["resent"] * batch.resend
    context = {
        "batch": batch,
        "counts": [(key, label, counts[key]) for key, label in Run.Status.choices if key in counts],
        "total": max(started, planned * is_open),
        "skipped": max(batch.rows_started - started, 0),
        "unread": batch.total - batch.rows_started,
        "is_open": is_open,
        "can_stop": is_open
        or (not batch.stopped_at and Run.Status.QUEUED in counts and not_begun(batch.pk).exists()),
        "is_waiting": Run.Status.WAITING in counts,
        "has_decided": own.filter(run__approvals__closed_at__isnull=False).exists(),
        "at_rest": sum(count for status, count in counts.items() if status not in Run.ACTIVE),
    }
    rest = max(0.5, batch.total / ROWS_A_SECOND_OF_REST)
    return Content(context, [RUNS, batch_topic(batch.pk)], rest)
