"""Erases one ended run: its own rows, its items and its entries, in one transaction."""

import re
from typing import Any
from uuid import UUID

from django.db import transaction

from approvals.audit import erasures, matching, queries
from approvals.erasure import entries
from approvals.inbox.events import INBOX
from approvals.models import Approval, AuditEntry, Comment, Decision, ItemText, Order, RunText
from approvals.models.translated import ERASED
from approvals.search import texts
from workflows import pubsub, signals
from workflows.db.user_model import User
from workflows.graphs import registry
from workflows.history import erasing
from workflows.imports.repeats import Marker
from workflows.lib.strict_json import dumps
from workflows.models import Run

OUR_ACTIONS = {"approve", "reject", "edit", "accept", "submit", "reply", "yes", "no"}
WORD_OF_CODE = re.compile(r"[a-z][a-z_]{0,39}")


@transaction.atomic
def erase_run(run_id: UUID, actor: User | None, why: dict[str, Any]) -> bool:
    """False if it is erased already, or has been given more to do since it was chosen."""
    Run.objects.lock(run_id)
    if not (run := erasing.erasable().filter(pk=run_id).first()):
        return False
    # Erasing makes the rows and the entries agree, which must not hide that they once did not.
    if mismatches := len(matching.mismatches(run_id)):
        why = why | {"mismatches": mismatches}
    actions = kept_actions(run_id)
    if workflow := registry.workflows().get(run.workflow):
        # So that an old file, if it is imported again, cannot start this order a second time.
        run.mark = Marker(workflow).mark(run.input)
    erasing.erase(run)
    Order.objects.filter(run=run).delete()
    RunText.objects.filter(run=run).update(**texts.of_run(run))
    items = {item.pk: _erase_item(item, run, actions) for item in run.approvals.all()}

    stored = queries.load_all(AuditEntry.objects.filter(run_id=run_id))
    left = {
        each: entries.what_stays(each, items, actions)
        for each in stored
        if isinstance(each, AuditEntry)
    }
    erasures.rewrite(
        {each: data for each, data in left.items() if data != each.data}, actor, why, run
    )
    signals.run_changed.send(Run, run=run, event="erased", actor=actor, note="")
    pubsub.publish(INBOX, pubsub.RUNS, pubsub.run_topic(run_id))
    return True


def kept_actions(run_id: UUID) -> set[str]:
    """An action is the outcome, and stays. But a graph's options can be data, such as addresses.

    So one stays only if it is ours, or looks like a word of code and did not come with the input.
    """
    given = dumps(Run.objects.values_list("input", flat=True).get(pk=run_id)).casefold()
    chosen = Decision.objects.filter(approval__run=run_id).values_list("action", flat=True)
    return OUR_ACTIONS | {
        each for each in chosen if WORD_OF_CODE.fullmatch(each) and each not in given
    }


def _erase_item(item: Approval, run: Run, actions: set[str]) -> Approval:
    Comment.objects.filter(approval=item).delete()
    votes = list(item.decisions.all())
    for vote in votes:
        action, label = entries.action_and_label(vote.action, vote.tone, actions)
        vote.translations = vote.translations if label == vote.label else None
        vote.action, vote.label, vote.comment = action, label, ""
        vote.value = vote.before = None
    # Not `save`, whose receivers would take this for a change of mind.
    Decision.objects.bulk_update(
        votes, ["action", "label", "translations", "comment", "value", "before"]
    )
    item.frozen_rules = entries.without_problems(item.frozen_rules)
    item.title, item.size, item.erased_at = ERASED, 0, run.erased_at
    item.summary = item.amount = item.currency = item.search = item.error = ""
    item.proposal = item.form = item.known = item.translations = None
    item.save()
    columns = texts.of_question(item, run, run.input) | texts.of_answers(item, votes, [])
    ItemText.objects.filter(approval=item).update(**columns)
    return item
