"""What people may see of imported files, and do with them."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals import audit
from approvals.users.roles import Visitor, roles_of
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden, NotFound
from workflows.imports import start as import_start
from workflows.imports import stop as import_stop
from workflows.models import Batch


def visible_batches(user: Visitor) -> QuerySet[Batch]:
    roles, batches = roles_of(user), Batch.objects.defer("rows")
    if roles.reads_everything:
        return batches
    return batches.filter(requester=user.pk) if roles.is_requester else batches.none()


def get_batch(user: Visitor, batch_id: UUID) -> Batch:
    if batch := visible_batches(user).filter(pk=batch_id).first():
        return batch
    raise NotFound(_("There is no such import, or you may not see it."))


def may_confirm(user: Visitor, batch: Batch) -> bool:
    """Only the uploader may start an import, as its runs will be in their name."""
    return roles_of(user).may_start and batch.requester_id == user.pk


def may_stop(user: Visitor, batch: Batch) -> bool:
    return roles_of(user).is_admin or may_confirm(user, batch)


def confirm(user: User, batch_id: UUID, *, resend: bool = False) -> None:
    if not may_confirm(user, batch := get_batch(user, batch_id)):
        raise Forbidden(_("Only the person who uploaded this file can start it."))
    if not batch.can_start:
        raise Conflict(_("There is nothing new in this file, so nothing will start."))
    import_start.confirm(batch, resend=resend)


def discard(user: User, batch_id: UUID) -> bool:
    """Returns whether it is gone. One that has been started stays."""
    import_start.discard(same := Batch.objects.filter(pk=_stoppable(user, batch_id).pk))
    return not same.exists()


@transaction.atomic
def stop(user: User, batch_id: UUID) -> None:
    if import_stop.stop(batch := _stoppable(user, batch_id), user):
        data = {"name": batch.name, "import": batch.pk}
        audit.record("import.stopped", user, workflow=batch.workflow, data=data)


def _stoppable(user: User, batch_id: UUID) -> Batch:
    if not may_stop(user, batch := get_batch(user, batch_id)):
        raise Forbidden(_("Only the person who uploaded this file, or an admin, can stop it."))
    return batch
