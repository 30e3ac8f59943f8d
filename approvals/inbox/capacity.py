"""In whose name a person votes: their own, or that of someone whose deputy they are."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from approvals.inbox.quorum import Standing, counts_for, live_votes, standings
from approvals.models import Approval, Decision, Delegation
from approvals.models.rules import Rule
from approvals.users.accounts import name_of
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden


def capacities(user: User, approval: Approval) -> list[Delegation | None]:
    """Each way in which they may agree at this stage. None is in their own name."""
    ways: list[Delegation | None] = [None]
    if roles_of(user).is_deputy:
        lent = Delegation.objects.in_force().filter(deputy=user).select_related("person")
        if roles_of(user).is_separated:
            # An admin must not choose who approves their own run.
            lent = lent.exclude(named_by=str(approval.run.requester_id))
        ways += lent
    return [each for each in ways if rules_met(user, approval, each)]


def rules_met(user: User, approval: Approval, delegation: Delegation | None) -> dict[int, Rule]:
    """The rules that such a vote could now be given for, by their places."""
    person, requester_id = delegation.person if delegation else None, approval.run.requester_id
    return {
        place: rule
        for place, rule in enumerate(approval.rules)
        if rule.takes_votes and counts_for(user, rule, requester_id, person)
    }


def may_agree(user: User, approval: Approval) -> bool:
    """False for someone who may only reject, because the run is their own."""
    return bool(capacities(user, approval))


def choose(user: User, approval: Approval, votes: Sequence[Decision]) -> Delegation | None:
    """The capacity in which they join these votes. Nobody counts twice, in person or by deputy."""
    if not (ways := capacities(user, approval)):
        raise Forbidden(why_not(user, approval))
    taken = {key for vote in votes for key in (vote.user_id, vote.acted_for_id)}
    if deputy := next((vote.by for vote in votes if vote.acted_for_id == user.pk), None):
        raise Conflict(
            _("%(name)s has agreed for you. Someone else must agree too.") % {"name": deputy}
        )
    if user.pk in taken:
        if _could_count_again(user, approval, votes):
            raise Conflict(
                _(
                    "You agreed before this stage began. Withdraw your vote and agree again, so "
                    "that it counts for both policies."
                )
            )
        raise Conflict(_("You have already agreed. Someone else must agree too."))
    if not (free := [each for each in ways if not (each and each.person_id in taken)]):
        raise Conflict(
            _("The person whose deputy you are has agreed. Someone else must agree too.")
        )
    requester_id = approval.run.requester_id
    comes_later = any(
        rule.turn == "later" and counts_for(user, rule, requester_id) for rule in approval.rules
    )
    if len(free) == 1 and not comes_later:
        return free[0]
    unmet = {place for place, each in enumerate(standings(approval, votes)) if each.missing}
    useful = [each for each in free if unmet & rules_met(user, approval, each).keys()]
    if comes_later and not useful:
        # Their one vote would be spent where it adds nothing.
        raise Conflict(_("Your agreement is not needed yet. Give it when your stage comes."))
    return (useful or free)[0]


def _could_count_again(user: User, approval: Approval, votes: Sequence[Decision]) -> bool:
    """An edit can put an item in two chains, where one person's stages come at different times."""
    found = standings(approval, votes)
    counted = {each.rule.policy for each in found if any(v.user_id == user.pk for v in each.votes)}
    met = rules_met(user, approval, None)
    return not any(each.rule.additional for each in found) and any(
        each.missing and each.rule.stage and each.rule.policy not in counted and place in met
        for place, each in enumerate(found)
    )


def why_not(user: User, approval: Approval) -> str:
    requester_id = approval.run.requester_id
    if user.pk == requester_id:
        return _("You started this run, so someone else must approve it.")
    if any(str(user.pk) in rule.barred for rule in approval.rules):
        return _("You routed this item to your own group, so someone else must approve it.")
    lent = Delegation.objects.in_force().filter(deputy=user)
    if requester_id is not None and lent.filter(person=requester_id).exists():
        return _(
            "The person whose deputy you are started this run, so someone else must approve it."
        )
    if lent.filter(named_by=str(requester_id)).exists():
        return _(
            "The person who made you a deputy started this run, so someone else must approve it."
        )
    return _("You no longer have the right to approve this.")


def is_needed(user: User, approval: Approval) -> bool:
    """Whether their agreement would bring the item closer."""
    votes = live_votes(approval)
    try:
        places = rules_met(user, approval, choose(user, approval, votes))
    except (Conflict, Forbidden):
        return False
    return any(
        each.missing for place, each in enumerate(standings(approval, votes)) if place in places
    )


def sign(vote: Decision, user: User, approval: Approval, delegation: Delegation | None) -> None:
    """Note on the vote whose it is, and at which stages it is given."""
    if delegation:
        vote.acted_for, vote.for_name = delegation.person, name_of(delegation.person)
        vote.delegation = delegation.pk
    met = rules_met(user, approval, delegation)
    vote.stages = [place for place, rule in met.items() if rule.stage] or None
    vote.asked_at = next((rule.opened_at for rule in met.values() if rule.stage), None)
    vote.counted = [counted_as(vote, rule) for rule in met.values()]


def note_counts(found: Sequence[Standing], votes: Sequence[Decision]) -> list[Decision]:
    """Note on each vote where it counts. Returns those for which that has changed."""
    changed = []
    for vote in votes:
        now = [counted_as(vote, each.rule) for each in found if any(v is vote for v in each.votes)]
        if now != vote.counted:
            vote.counted = now
            changed.append(vote)
    return changed


def counted_as(vote: Decision, rule: Rule) -> dict[str, Any]:
    """`group` is None for a named approver, and for an admin who is in none of the groups."""
    person = vote.acted_for or vote.user
    own = roles_of(person).own_group_ids if person else ()
    group = next((name for key, name in rule.groups.items() if key in own), None)
    return rule.counted_as(group)
