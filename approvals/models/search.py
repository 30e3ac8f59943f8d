"""The text by which runs and items are searched. `approvals.search` writes and reads these rows.

On SQLite, triggers keep an index of the tokens. A migration that rebuilds one of these tables drops
its triggers, and must make them again.
"""

import unicodedata
from typing import ClassVar

from django.db import models

from workflows.lib.values import column_text
from workflows.models import Run


def fold(text: str) -> str:
    """Text in the form in which it is compared. Commas go, so that 74,215 finds 74215."""
    return column_text(unicodedata.normalize("NFKC", text).casefold()).replace(",", "")


class SearchText(models.Model):
    # The name of the foreign key to the run or item.
    OWNER: ClassVar[str]
    TEXTS: ClassVar[tuple[str, ...]] = ("text",)
    # The index reads these columns as one.
    TOKENS: ClassVar[tuple[str, ...]] = ("tokens",)

    # Words that match only as a whole: ids, and what the filters ask for.
    tags = models.TextField()
    text = models.TextField()
    tokens = models.TextField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.text[:50]


class RunText(SearchText):
    OWNER = "run"

    run = models.OneToOneField(Run, models.CASCADE, related_name="+")


class ItemText(SearchText):
    """`text` and `tokens` are those of the question and its run, and never change."""

    OWNER = "approval"
    TEXTS = ("text", "said", "secret", "void")
    TOKENS = ("tokens", "later_tokens")

    approval = models.OneToOneField("approvals.Approval", models.CASCADE, related_name="+")
    # Decisions and comments, as far as everyone who sees the item may read them.
    said = models.TextField()
    # Edits of a tool's result, and comments on it. They may quote the result.
    secret = models.TextField()
    # Decisions that no longer count. Only the admin's list of decisions looks here.
    void = models.TextField()
    later_tokens = models.TextField()
