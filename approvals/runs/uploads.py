"""Checks an uploaded file. It is apart from `imports`, as the file readers are slow to import."""

import contextlib
from dataclasses import asdict
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.runs.actions import require_requester, visible_runs
from approvals.runs.outcomes import rejected_among
from workflows.checkpoints.packing import seal, unseal
from workflows.db.user_model import User
from workflows.errors import Invalid, NotFound
from workflows.graphs import registry
from workflows.imports import layouts
from workflows.imports import start as import_start
from workflows.imports.names import Unmatched
from workflows.imports.suggestions import suggest
from workflows.imports.tables import Options, Table
from workflows.imports.tally import note_if_seen, tally
from workflows.imports.validation import check_file, open_table
from workflows.lib.values import column_text
from workflows.models import Batch, Upload

MOST_KEPT = 5


def receive(
    user: User, workflow: str, name: str, content: bytes, options: Options
) -> tuple[Upload, Table]:
    """Keep a file that holds a table, so that the person can go on to match its columns."""
    require_requester(user)
    table = open_table(registry.get(workflow), content, options)
    if not table.size:
        raise Invalid(_("The file has no rows below its header."))
    upload = Upload.objects.create(
        workflow=workflow,
        name=column_text(name, 255),
        requester=user,
        content=seal(content),
        options=asdict(options),
    )
    older = list(Upload.objects.filter(requester=user).values_list("pk", flat=True)[MOST_KEPT:])
    Upload.objects.filter(pk__in=older).only("pk").delete()
    return upload, table


def get_upload(user: User, upload_id: UUID) -> Upload:
    require_requester(user)
    if upload := Upload.objects.filter(pk=upload_id, requester=user).first():
        return upload
    raise NotFound(_("This file is no longer kept. Upload it again."))


def table_of(upload: Upload, options: Options) -> Table:
    return open_table(registry.get(upload.workflow), unseal(upload.content), options)


def check_as_before(upload: Upload, table: Table, options: Options) -> Batch | None:
    """With the person's last choices for these headings. None if they have to choose first."""
    layout = layouts.layout_of(table)
    if own := layouts.own(upload.workflow, upload.requester, layout, options):
        _note(upload, own)
        try:
            return check(upload, table_of(upload, own), own)
        except Unmatched:
            return None
    likely = suggest(registry.get(upload.workflow), table, options)
    if not likely.map:
        with contextlib.suppress(Unmatched):
            return check(upload, table, options)
    _note(upload, layouts.anyones(upload.workflow, layout, options) or likely)
    return None


def check_as_chosen(upload: Upload, options: Options) -> Batch:
    table = table_of(upload, options)
    _note(upload, options)
    # Before the rows are checked, so that a file that is mended and sent again needs no matching.
    layouts.remember(upload.workflow, upload.requester, layouts.layout_of(table), options)
    return check(upload, table, options)


def check(upload: Upload, table: Table, options: Options) -> Batch:
    """Check every row, and keep them until the person confirms. Nothing starts yet."""
    # The person has changed their mind, so the earlier reading must not be started.
    import_start.discard(Batch.objects.filter(upload=upload))
    file = check_file(upload.workflow, table, options)
    if not file.rows:
        raise Invalid(" ".join([_("No row is left to start."), *file.notes]))
    found = tally(file, visible_runs(upload.requester), rejected_among)
    note_if_seen(file, found, upload.name)
    with transaction.atomic():
        batch = import_start.open_batch(file, found, upload.name, upload.requester, upload=upload)
        if batch.can_start:
            import_start.keep_for_later(batch, file.rows)
    return batch


def _note(upload: Upload, options: Options) -> None:
    Upload.objects.filter(pk=upload.pk).update(options=asdict(options))
