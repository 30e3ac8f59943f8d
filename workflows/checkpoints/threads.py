"""Operations on all of a thread's checkpoints."""

from uuid import UUID

from django.db import transaction

from workflows.models import Blob, Checkpoint, Write


@transaction.atomic
def delete(thread: UUID) -> None:
    for model in (Checkpoint, Write, Blob):
        model.objects.filter(run_id=thread).delete()
