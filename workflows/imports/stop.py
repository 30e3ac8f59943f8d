"""Stops an import. Its runs that have begun go on, and the others are cancelled."""

import contextlib

from django.db import transaction

from workflows import periodic, pubsub
from workflows.db import clock
from workflows.db.user_model import User
from workflows.errors import Conflict
from workflows.imports.start import batch_topic, not_begun
from workflows.models import Batch
from workflows.runs import stop_messages
from workflows.runs.control import cancel_run


@transaction.atomic
def stop(batch: Batch, actor: User | None) -> bool:
    """Returns whether it was not stopped already. From now on no worker takes one of its runs."""
    under_way = Batch.objects.filter(pk=batch.pk, stopped_at=None, confirmed_at__isnull=False)
    if not under_way.update(stopped_at=clock.now(), stopped_by=actor, finished_at=None, rows=None):
        return False
    # Cancelling each is audited and takes a while, so for now they are only held back.
    not_begun(batch.pk).update(delayed=True)
    pubsub.publish(batch_topic(batch.pk))
    return True


@periodic.every(seconds=1)
def cancel_held_runs() -> None:
    stopping = Batch.objects.filter(finished_at=None, stopped_at__isnull=False)
    for batch in stopping.select_related("stopped_by").only("stopped_by"):
        for run_id in list(not_begun(batch.pk).values_list("pk", flat=True)):
            with contextlib.suppress(Conflict):  # Another worker was first.
                cancel_run(run_id, reason=stop_messages.IMPORT_STOPPED, actor=batch.stopped_by)
        stopping.filter(pk=batch.pk).update(finished_at=clock.now())
        pubsub.publish(batch_topic(batch.pk))
