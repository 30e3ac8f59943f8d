"""A person's latest answers, as the strip that offers to undo them shows them."""

from collections.abc import Sequence
from dataclasses import dataclass

from approvals.models import Approval, Decision
from workflows.db import clock
from workflows.db.user_model import User


@dataclass(frozen=True)
class Answers:
    # Each is "item id:decision id".
    votes: list[str]
    # The answer that they share, and its item's title if there is only one.
    first: Decision
    title: str
    seconds_left: float
    # How many of the items wait for someone else to agree.
    pending: int


def answers_to(user: User, items: Sequence[Approval]) -> Answers | None:
    theirs = Decision.objects.filter(approval__in=items, user=user, void=False)
    if not (first := theirs.first()):
        return None
    rows = list(theirs.values_list("approval", "pk", "approval__status", "approval__undo_until"))
    now = clock.now()
    left = [(until - now).total_seconds() for *_rest, until in rows if until and until > now]
    return Answers(
        votes=[f"{key}:{decision_id}" for key, decision_id, *_rest in rows],
        first=first,
        title=items[0].shown_title if len(items) == 1 else "",
        seconds_left=min(left, default=0),
        pending=sum(status == Approval.Status.PENDING for *_ids, status, _until in rows),
    )
