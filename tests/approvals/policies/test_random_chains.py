"""Random votes, edits, deputies and leavers. An item settles only when every rule is truly met."""

import contextlib
import random
from collections import Counter

import pytest
from django.contrib.auth.models import User
from django.db import transaction

from approvals.inbox.undo import undo
from approvals.models import Approval, Decision, Delegation
from approvals.policies.editing import save_policy
from tests.approvals.policies.voting import fresh, stand_in, vote
from workflows.errors import Refused

GROUPS = ["a", "b", "c", "extra"]


def signers(stages, votes, taken=frozenset()):
    """Whether each place of each stage can be filled by a vote of its own, found by search."""
    if not stages:
        return True
    (group, needed), *rest = stages
    left = [(group, needed - 1), *rest] if needed > 1 else rest
    return any(
        group in groups and not names & taken and signers(left, votes, taken | names)
        for names, groups in votes
    )


@pytest.mark.parametrize("seed", range(4))
def test_no_item_settles_without_every_rule_met_by_different_people(seed, make_user, request_for):
    chance, settled = random.Random(seed), Counter()
    people = [make_user(f"p{n}", GROUPS[n % 4], chance.choice(GROUPS)) for n in range(12)]
    for _each in range(5):
        stages = [(name, chance.choice([1, 1, 2])) for name in GROUPS[: chance.randint(1, 3)]]
        listed = [{"groups": [name], "approvals_needed": needed} for name, needed in stages]
        save_policy("chain", {"workflow": "ask", "stages": listed})
        large = [{"field": "amount", "op": ">", "value": 100}]
        save_policy(
            "extra", {"workflow": "ask", "additional": True, "groups": ["extra"], "when": large}
        )
        requester = chance.choice(people)
        item = request_for(chance.choice([50, 500]), requester).item
        with transaction.atomic():
            item = play(chance, item, people)
            if not item.is_pending:
                check(item, stages, requester)
                settled["all"] += 1
            transaction.set_rollback(True)
    assert settled["all"] >= 2


def play(chance, item, people):
    for _step in range(90):
        person, other, roll = fresh(chance.choice(people)), chance.choice(people), chance.random()
        with contextlib.suppress(Refused):
            if roll < 0.75:
                item = vote(item, person)
            elif roll < 0.79:
                item = vote(item, person, "edit", {"amount": chance.choice([60, 600])})
            elif roll < 0.83:
                undo(person, item.pk)
            elif roll < 0.93:
                stand_in(other, person)
            elif roll < 0.95:
                Delegation.objects.filter(person=person).delete()
            elif roll < 0.98:
                User.objects.filter(pk=person.pk).update(is_active=not person.is_active)
            else:
                person.groups.remove(*person.groups.all()[:1])
        if not item.is_pending:
            break
    return Approval.objects.get(pk=item.pk)


def check(item, stages, requester):
    given = Decision.objects.filter(approval=item, void=False, idle="")
    votes = []
    for each in given:
        pair = {each.user, each.acted_for or each.user}
        assert requester not in pair
        if all(person.is_active for person in pair):
            groups = set((each.acted_for or each.user).groups.values_list("name", flat=True))
            votes.append((frozenset(pair), groups))
    is_large = max(int(item.amount), item.pause.payload["details"]["amount"]) > 100
    assert signers(stages + [("extra", 1)] * is_large, votes)
    # Nobody agreed to another value than the one that was sent.
    edits = Decision.objects.filter(approval=item, action="edit", undone_at=None).order_by("id")
    if edit := edits.filter(void=False).first():
        assert all(each.pk >= edit.pk for each in given)
        assert item.proposal["value"] == edit.value
