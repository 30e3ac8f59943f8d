"""Checks an uploaded file. Apart from `batches`, as the readers' libraries are slow to import."""

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from approvals.runs import require_requester, visible_runs
from workflows.batches import importing
from workflows.batches.checking import check_file
from workflows.batches.tables import Options
from workflows.errors import Invalid
from workflows.models import Batch


def upload(user: User, workflow: str, name: str, content: bytes, options: Options) -> Batch:
    """Check every row, and keep them until the person confirms. Nothing starts yet."""
    require_requester(user)
    file = check_file(workflow, content, options, own_runs=visible_runs(user))
    if not file.rows:
        raise Invalid(_("The file has no rows below its header."))
    batch = importing.open_batch(file, name, user)
    importing.keep_for_later(batch, file.rows)
    return batch
