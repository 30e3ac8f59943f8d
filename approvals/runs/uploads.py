"""Checks an uploaded file. It is apart from `imports`, as the file readers are slow to import."""

from django.utils.translation import gettext as _

from approvals.runs.actions import require_requester, visible_runs
from workflows.db.user_model import User
from workflows.errors import Invalid
from workflows.imports import start as import_start
from workflows.imports.tables import Options
from workflows.imports.validation import check_file
from workflows.models import Batch


def upload(user: User, workflow: str, name: str, content: bytes, options: Options) -> Batch:
    """Check every row, and keep them until the person confirms. Nothing starts yet."""
    require_requester(user)
    file = check_file(workflow, content, options, own_runs=visible_runs(user))
    if not file.rows:
        raise Invalid(_("The file has no rows below its header."))
    batch = import_start.open_batch(file, name, user)
    import_start.keep_for_later(batch, file.rows)
    return batch
