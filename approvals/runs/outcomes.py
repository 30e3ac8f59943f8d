"""What became of runs, and how much money they were about, by rules that fit any workflow.

Each function takes as many queries for a page of runs as for one.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Substr
from django.utils.translation import gettext as _

from approvals.models import Approval, AuditEntry, Decision, Order
from approvals.questions import names_where
from approvals.questions.helpers import money_in
from approvals.users.roles import Roles, Visitor, roles_of
from workflows.db.compiled import compiled
from workflows.models import Run

# A list looks for an amount only in a state or input up to this many characters of JSON.
LONGEST_READ = 20_000


@dataclass(frozen=True)
class Outcome:
    # A run's status or a decision's tone, as badges take it.
    look: str
    label: str


def outcomes_of(user: Visitor, runs: Sequence[Run]) -> dict[UUID, Outcome]:
    """A finished run shows what people decided in it. Any other run shows its status."""
    decided: dict[UUID, list[tuple[str, bool]]] = defaultdict(list)
    if done := [run.pk for run in runs if run.status == Run.Status.DONE]:
        for run_id, tone, is_visible in _decided(roles_of(user), run_ids=done):
            decided[run_id].append((tone, is_visible))
    found = {run.pk: _outcome(run, decided[run.pk]) for run in runs}
    blocked = [*_blocked(run_ids=done)] if done else []
    if erased := [run.pk for run in runs if run.erased_at]:
        # Their orders have left the history, and only the trail has the verdict.
        judged = AuditEntry.objects.filter(run_id__in=erased, event="order.judged")
        blocked += [
            key
            for key, data in judged.values_list("run_id", "data")
            if key and data["verdict"] == "block"
        ]
    return found | dict.fromkeys(blocked, Outcome("reject", _("Blocked by a rule")))


@compiled
def _blocked(*, run_ids: list[UUID]) -> QuerySet[Order, UUID]:
    orders = Order.objects.filter(run__in=run_ids, outcome=Order.Outcome.BLOCKED)
    return orders.values_list("run", flat=True)


def _outcome(run: Run, decided: list[tuple[str, bool]]) -> Outcome:
    # To go by the visible items alone could call a run approved that another group rejected.
    if not decided or not all(is_visible for _tone, is_visible in decided):
        return Outcome(run.status, run.get_status_display())
    tones = [tone for tone, _is_visible in decided]
    if set(tones) == {"approve"}:
        return Outcome("approve", _("Approved"))
    if set(tones) == {"reject"}:
        return Outcome("reject", _("Rejected"))
    if "reject" in tones:
        counts = {"rejected": tones.count("reject"), "all": len(tones)}
        return Outcome("reject", _("%(rejected)d of %(all)d rejected") % counts)
    return Outcome("neutral", _("Answered"))


def rejected_among(run_ids: list[UUID]) -> set[UUID]:
    """The runs that have finished, and were blocked by a rule or last answered with a rejection."""
    done = Run.objects.filter(pk__in=run_ids).order_by().values_list("pk", "status")
    items = decided_items(finished := [pk for pk, status in done if status == Run.Status.DONE])
    last = dict(items.order_by("closed_at").values_list("run", _tone()))
    blocked = _blocked(run_ids=finished) if finished else []
    return {run_id for run_id, tone in last.items() if tone == "reject"} | set(blocked)


@compiled
def _decided(roles: Roles, *, run_ids: list[UUID]) -> QuerySet[Any, tuple[UUID, str, bool]]:
    visible = Approval.objects.visible_to(roles).filter(pk=OuterRef("pk"))
    return decided_items(run_ids).values_list("run", _tone(), Exists(visible))


def _tone() -> Subquery:
    """An item's first decision gave the answer, and the others agreed to it."""
    return Subquery(Decision.objects.filter(approval=OuterRef("pk"), void=False).values("tone")[:1])


def decided_items(run_ids: list[UUID]) -> QuerySet[Approval]:
    # The approval of a fork only lets it start, and says nothing of how it ends.
    forks = names_where(lambda kind: kind.starts_fork)
    items = Approval.objects.filter(run__in=run_ids).exclude(kind__in=forks).order_by()
    # Put as `status=`, this would lead SQLite to read all decided items by their index.
    return items.exclude(status__in=set(Approval.Status) - {Approval.Status.DECIDED})


def amounts_of(user: Visitor, runs: Sequence[Run]) -> dict[UUID, tuple[Decimal, str]]:
    """The amount and currency of each run that has them.

    The latest item's come first, as they follow edits. Then come the fields `amount` and
    `currency` of the state, and then those of the input.
    """
    if not (run_ids := [run.pk for run in runs]):
        return {}
    found = {}
    for run_id, *values in _beginnings(run_ids=run_ids):
        for money in (money_in(_parsed(text)) for text in values):
            if money["amount"] is not None:
                found[run_id] = (money["amount"], money["currency"][:20])
                break
    for run_id, amount, currency in _item_amounts(roles_of(user), run_ids=run_ids):
        found[run_id] = (Decimal(amount), currency)
    return found


def _parsed(text: str | None) -> Any:
    return json.loads(text) if text and len(text) <= LONGEST_READ else None


@compiled
def _beginnings(*, run_ids: list[UUID]) -> QuerySet[Run, tuple[Any, ...]]:
    cut = [
        Substr(name, 1, LONGEST_READ + 1, output_field=TextField()) for name in ("state", "input")
    ]
    return Run.objects.filter(pk__in=run_ids).order_by().values_list("pk", *cut)


@compiled
def _item_amounts(roles: Roles, *, run_ids: list[UUID]) -> QuerySet[Any, tuple[UUID, str, str]]:
    items = Approval.objects.visible_to(roles).filter(run__in=run_ids).exclude(amount="")
    return items.values_list("run", "amount", "currency")


def cancellers_of(runs: Sequence[Run]) -> dict[UUID, str]:
    """Who cancelled each run that is cancelled, from the audit trail."""
    cancelled = [run.pk for run in runs if run.status == Run.Status.CANCELLED]
    entries = AuditEntry.objects.filter(run_id__in=cancelled, event="run.cancelled").order_by()
    names = entries.values_list("run_id", "actor")
    return {run_id: name or _("the system") for run_id, name in names if run_id}


@dataclass(frozen=True)
class RunLine:
    run: Run
    outcome: Outcome
    money: tuple[Decimal, str] | None
    cancelled_by: str


def lines_of(user: Visitor, runs: Sequence[Run]) -> list[RunLine]:
    outcomes, amounts, names = outcomes_of(user, runs), amounts_of(user, runs), cancellers_of(runs)
    return [RunLine(r, outcomes[r.pk], amounts.get(r.pk), names.get(r.pk, "")) for r in runs]
