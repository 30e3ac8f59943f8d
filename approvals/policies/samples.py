"""A workflow's questions as policies see them: its latest items, or else what its code shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals.models import Approval, OrderRules
from approvals.models.orders import takes_orders
from approvals.order_rules import review_limit
from approvals.policies.conditions import Subject
from approvals.policies.matching import subjects_of
from approvals.policies.overlap import When
from approvals.questions import Asked, Question, kind_of, names_where, read
from workflows.graphs import registry

MOST_ITEMS = 2000
MOST_FIELDS = 200
DEEPEST = 3

# What `history` can hold for an order.
SIGNALS = [
    f"history.{name}"
    for name in (
        "orders",
        "times_largest",
        "total_24h",
        "repeats_24h",
        "rejected",
        "times_approved",
    )
]


@dataclass(frozen=True)
class Sample:
    node: str
    question: Question
    subjects: list[Subject]
    # None for one that was read from the code.
    item: Approval | None = None


class Samples:
    def __init__(self, workflow: str, most: int = MOST_ITEMS) -> None:
        self.workflow, self._most = workflow, most

    @cached_property
    def items(self) -> list[Sample]:
        """Newest first. A fork asks nothing of its own."""
        found = Approval.objects.filter(workflow=self.workflow, erased_at=None)
        found = found.select_related("pause").exclude(
            kind__in=names_where(lambda kind: kind.starts_fork)
        )
        latest = found.defer("search", "pause__messages").order_by("-pause_id")[: self._most]
        return [
            Sample(e.node, e.question, subjects_of(e.pause.payload, e.question), e) for e in latest
        ]

    @cached_property
    def foreseen(self) -> list[Sample]:
        from workflows.graphs.answers.questions import questions_in

        served, samples = registry.workflows().get(self.workflow), []
        for found in questions_in(served.graph) if served else []:
            payload = _with_numbers(found.sketch)
            question = read(Asked(payload, node=found.path[-1], expects=found.expects))
            if not (found.is_ask or found.has_schema or kind_of(question.kind).is_unrecognised):
                samples.append(Sample(found.path[-1], question, subjects_of(payload, question)))
        return samples

    @cached_property
    def always(self) -> When:
        """What holds whenever it asks. Where only the limit holds orders, each is above that."""
        if not takes_orders(self.workflow):
            return []
        rules = OrderRules.in_force().document
        if "currency" in rules or any(each["action"] != "allow" for each in rules.get("rules", [])):
            return []
        return [{"field": "amount", "op": ">", "value": rules.get("limit", f"{review_limit():f}")}]

    @property
    def promised(self) -> list[str]:
        """The fields that new items can have, even if none so far does."""
        return [*SIGNALS, "converted_amount"] if takes_orders(self.workflow) else []

    def at(self, node: str | None) -> list[Sample]:
        def here(samples: list[Sample]) -> list[Sample]:
            return [each for each in samples if each.node == (node or each.node)]

        return here(self.items) or here(self.foreseen)

    def fields(self, node: str | None = None) -> list[str]:
        """Those that a condition can test, the least deep first."""
        parts = (part for each in self.at(node) for subject in each.subjects for part in subject)
        found = dict.fromkeys(path for part in parts for path in field_paths(part))
        found |= dict.fromkeys(self.promised)
        return sorted(found, key=lambda path: path.count("."))[:MOST_FIELDS]

    def actions(self, node: str | None = None) -> dict[str, str]:
        """Each one's label, by its name."""
        return {a.name: str(a.label) for each in self.at(node) for a in each.question.actions}


def field_paths(value: Any, depth: int = DEEPEST, above: str = "") -> Iterator[str]:
    for key, each in value.items() if isinstance(value, dict) and depth else ():
        if isinstance(each, dict):
            yield from field_paths(each, depth - 1, f"{above}{key}.")
        elif not isinstance(each, list):
            yield f"{above}{key}"


def _with_numbers(sketch: Any) -> Any:
    """Some kinds are only recognised with an amount, which the code does not show."""
    return sketch | {"amount": 1} if isinstance(sketch, dict) and "amount" in sketch else sketch
