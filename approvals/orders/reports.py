"""How the rules have done: how often reviewers agreed with each, and what second looks found."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from django.db.models import Count

from approvals.conf import SECOND_LOOK_WORKFLOW
from approvals.models import Decision, Order

MOST_ORDERS = 20_000
MOST_FINDINGS = 20
# The key of the limit, among the rules' names.
LIMIT = ""


@dataclass
class Record:
    """People agree with a review rule by rejecting, and with an allow rule on a second look."""

    orders: int = 0
    agreed: int = 0
    disagreed: int = 0

    @property
    def judged(self) -> int:
        return self.agreed + self.disagreed


def agreement() -> dict[str, Record]:
    """By name, over the latest orders that each kind of rule settled."""
    records: dict[str, Record] = defaultdict(Record)
    for verdict in ("review", "block", "allow"):
        latest = Order.objects.filter(verdict=verdict, in_history=True).order_by("-id")
        rows = latest.values_list("assessment", "outcome", "by_person", "second_look")
        for found, outcome, by_person, look in rows[:MOST_ORDERS]:
            # Before there were rules, only the limit held orders.
            found = found or {"rules": [], "above_limit": True}
            names = [e["name"] for e in found["rules"] if verdict == e["action"] or e["doubt"]]
            for name in names + [LIMIT] * (verdict == "review" and found["above_limit"]):
                records[name].orders += 1
                records[name].agreed += (by_person and outcome == "rejected") or look == "right"
                records[name].disagreed += (by_person and outcome == "approved") or look == "wrong"
    return dict(records)


@dataclass
class SecondLooks:
    counts: Counter[str] = field(default_factory=Counter)
    # The latest orders that should have been held, each with the answer that said so.
    findings: list[tuple[Order, Decision]] = field(default_factory=list)


def second_looks() -> SecondLooks:
    looked = Order.objects.filter(second_look__gt="")
    counts = Counter(dict(looked.values_list("second_look").annotate(Count("pk"))))
    wrong = looked.filter(second_look=Order.Look.WRONG).order_by("-id")[:MOST_FINDINGS]
    orders = {str(each.run_id): each for each in wrong.defer("assessment")}
    votes = Decision.objects.filter(
        approval__run__workflow=SECOND_LOOK_WORKFLOW, approval__run__key__in=orders, void=False
    )
    latest = votes.select_related("approval__run").order_by("-id")
    return SecondLooks(counts, [(orders[each.approval.run.key or ""], each) for each in latest])
