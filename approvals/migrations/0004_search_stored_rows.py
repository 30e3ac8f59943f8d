"""Makes the runs and items that are already stored findable.

Each batch commits by itself. If the migration is cut off, the next one does only what is left.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef

from approvals.search import texts

# An input can be 1 MB, and a batch is held in memory.
BATCH_SIZE = 200


def batches(rows: Any, text_model: Any, owner: str) -> Iterator[list[Any]]:
    """The rows that have no text yet."""
    rows = rows.filter(~Exists(text_model.objects.filter(**{owner: OuterRef("pk")}))).order_by("pk")
    rest = rows
    while batch := list(rest[:BATCH_SIZE]):
        yield batch
        rest = rows.filter(pk__gt=batch[-1].pk)


def add_runs(apps: Any, editor: Any) -> None:
    Run, RunText = apps.get_model("workflows.Run"), apps.get_model("approvals.RunText")
    # A fork's state is read when it is needed. That of other runs is large, and is not needed.
    runs = Run.objects.only("title", "key", "workflow", "input", "forked_from")
    for batch in batches(runs, RunText, "run"):
        RunText.objects.bulk_create(RunText(run_id=run.pk, **texts.of_run(run)) for run in batch)


def add_items(apps: Any, editor: Any) -> None:
    Approval, Comment, Decision, ItemText = (
        apps.get_model("approvals", name)
        for name in ("Approval", "Comment", "Decision", "ItemText")
    )
    of_run = ("run__title", "run__key", "run__workflow", "run__input")
    items = Approval.objects.select_related("run").only("status", "kind", "search", *of_run)
    for batch in batches(items, ItemText, "approval"):
        decisions, comments = defaultdict(list), defaultdict(list)
        for decision in Decision.objects.filter(approval__in=batch):
            decisions[decision.approval_id].append(decision)
        for comment in Comment.objects.filter(approval__in=batch):
            comments[comment.approval_id].append(comment.text)
        ItemText.objects.bulk_create(
            ItemText(
                approval_id=item.pk,
                **texts.of_question(item, item.run, item.run.input),
                **texts.of_answers(item, decisions[item.pk], comments[item.pk]),
            )
            for item in batch
        )


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("approvals", "0003_search")]

    operations = [
        migrations.RunPython(add_runs, migrations.RunPython.noop),
        migrations.RunPython(add_items, migrations.RunPython.noop),
    ]
