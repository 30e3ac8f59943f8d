"""Replays a workflow's past and open items under a policy that has not been saved."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from approvals.conf import REVIEWERS
from approvals.models import Approval, Policy
from approvals.policies.advice import findings
from approvals.policies.editing import Document, describe, stored_policies
from approvals.policies.finding import Finding
from approvals.policies.matching import Match, matches_among
from approvals.policies.samples import Sample, Samples
from approvals.policies.spec import steps_of

MOST_EXAMPLES = 5
# For each policy that applies and each of its stages: who decides, and how many of them.
Route = list[list[tuple[list[str], int]]]


@dataclass
class Rehearsal:
    items: int = 0
    matched: int = 0
    # Of those matched, the ones that still wait. They keep the rules that they have.
    open: int = 0
    changed: int = 0
    # The items that each group gets, with today's policies and with this one.
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)
    # The items that it takes from each other policy, and those that it loses to each.
    shadows: Counter[str] = field(default_factory=Counter)
    shadowed_by: Counter[str] = field(default_factory=Counter)
    examples: list[tuple[Approval, Route, Route]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def workload(self) -> list[tuple[str, int, int]]:
        groups = sorted(self.before | self.after)
        return [
            (g, self.before[g], self.after[g]) for g in groups if self.before[g] != self.after[g]
        ]

    @property
    def warnings(self) -> list[str]:
        return [each.message for each in self.findings]


class Lineup:
    """Policies in the order in which they are tried."""

    def __init__(self, policies: Sequence[Document]) -> None:
        self.by_name = {each["name"]: each for each in policies}
        self._models = [
            Policy(name=e["name"], node=e["node"] or "", when=e["when"], additional=e["additional"])
            for e in sorted(policies, key=lambda each: (each["order"], each["name"]))
        ]

    def matches(self, sample: Sample) -> dict[str, Match]:
        found = matches_among(self._models, sample.node, sample.subjects)
        return {each.policy.name: each for each in found}

    def route(self, found: dict[str, Match]) -> Route:
        is_default = all(each.policy.additional for each in found.values())
        route: Route = [[([REVIEWERS], 1)]] if is_default else []
        for name, match in found.items():
            steps = steps_of(self.by_name[name])
            route.append([(_deciders(each, match), each["approvals_needed"]) for each in steps])
        return route


def policies_of(workflow: str) -> list[Document]:
    return [describe(each) for each in stored_policies().filter(workflow=workflow)]


def rehearse(
    policy: Document, stored: Sequence[Document] | None = None, samples: Samples | None = None
) -> Rehearsal:
    """It changes nothing. `stored` are the workflow's policies as they are."""
    name, samples = policy["name"], samples or Samples(policy["workflow"])
    stored = policies_of(policy["workflow"]) if stored is None else stored
    others = [each for each in stored if each["name"] != name]
    today, without, then, alone = map(Lineup, (stored, others, [*others, policy], [policy]))
    result, doubts = Rehearsal(len(samples.items), findings=findings(policy, others, samples)), 0
    for sample in samples.items:
        found = then.matches(sample)
        old, new = today.route(today.matches(sample)), then.route(found)
        result.before.update(_groups(old))
        result.after.update(_groups(new))
        result.changed += old != new
        if name in found:
            result.matched += 1
            result.open += bool(sample.item and sample.item.is_pending)
            result.shadows.update(without.matches(sample).keys() - found.keys())
            doubts += bool(found[name].problem)
        elif alone.matches(sample):
            result.shadowed_by.update(n for n in found if not found[n].policy.additional)
        if sample.item and (old != new or name in found) and len(result.examples) < MOST_EXAMPLES:
            result.examples.append((sample.item, old, new))
    if result.items and not result.matched:
        result.findings.append(
            Finding(_("It matches none of the %(count)d items so far.") % {"count": result.items})
        )
    if doubts:
        message = _("%(count)d items have a value that it cannot test. Such items go to admins.")
        result.findings.append(Finding(message % {"count": doubts}))
    return result


def _deciders(step: dict[str, Any], match: Match) -> list[str]:
    if match.problem:
        return [_("admins")]
    field = step["approver_field"]
    named = [_("the person in “%(field)s”") % {"field": field}] if field else []
    return named + (step["groups"] if not field or step["approvals_needed"] > 1 else [])


def _groups(route: Route) -> set[str]:
    return {name for chain in route for names, _needed in chain for name in names}
