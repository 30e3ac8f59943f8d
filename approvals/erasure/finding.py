"""Finds what an erasure would take, and what it would have to leave. It changes nothing."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.conf import CHANGE_WORKFLOW, SECOND_LOOK_WORKFLOW
from approvals.erasure import imports
from approvals.erasure.person import Person
from approvals.erasure.rules import Rules
from approvals.models import Assistant, AuditEntry, ItemText, Schedule
from workflows.db.batches import ROWS_AT_ONCE, in_batches
from workflows.history.erasing import erasable
from workflows.lib.values import digest, jsonable
from workflows.models import Batch, Run, StoreItem, Thread, ThreadRun, Upload


@dataclass
class Plan:
    # For the audit trail. It never holds the person's value.
    why: dict[str, Any]
    person: Person | None = None
    runs: list[UUID] = field(default_factory=list)
    # Theirs too, but left alone until they have ended.
    open_runs: list[UUID] = field(default_factory=list)
    # Other runs whose text has the value. They may be somebody else's, so they are left.
    mentions: list[UUID] = field(default_factory=list)
    store_items: list[int] = field(default_factory=list)
    unstarted_imports: list[Batch] = field(default_factory=list)
    uploads: list[Upload] = field(default_factory=list)
    # Threads that have had no run, or whose run is erased.
    threads: list[UUID] = field(default_factory=list)
    # What is in use, and names them. Each is in words.
    in_use: list[str] = field(default_factory=list)

    @property
    def mark(self) -> str:
        """Tells whether this is still the plan that someone was shown."""
        files = [str(each.pk) for each in [*self.unstarted_imports, *self.uploads]]
        return digest(jsonable([sorted(self.runs), sorted(self.store_items), sorted(files)]))

    @property
    def besides(self) -> list[str]:
        """What goes besides the runs, in words."""
        store = _("Items of the store: %(count)d") % {"count": len(self.store_items)}
        unstarted = _("The import “%(name)s”, with all its rows, as it has not been started")
        return [
            *[store] * bool(self.store_items),
            *(unstarted % {"name": each} for each in self.unstarted_imports),
            *(_("The uploaded copy of “%(name)s”") % {"name": each} for each in self.uploads),
        ]


def for_age(ended_before: datetime) -> Plan:
    old = erasable().filter(status_at__lt=ended_before)
    return Plan({"ended_before": ended_before}, runs=list(old.values_list("pk", flat=True)))


def for_runs(run_ids: Collection[UUID]) -> Plan:
    return _sorted_into(Plan({"chosen": True}), set(run_ids))


def for_person(person: Person) -> Plan:
    rules = Rules(person)
    theirs, mentions = _scan_runs(person, rules)
    threads = {key for key, *data in _thread_data() if person.is_in(data)}
    theirs |= threads | _with_later_input(person)
    # With no match, the field may be the value, typed in the wrong place.
    is_a_field = theirs and not person.is_named_in(person.field)
    plan = _sorted_into(Plan({"field": person.field if is_a_field else None}, person), theirs)
    plan.mentions = sorted((mentions | _discussed_in(person)) - {*plan.runs, *plan.open_runs})
    unerased = Run.objects.filter(erased_at=None)
    plan.threads = [key for key in threads if not unerased.filter(pk=key).exists()]
    plan.unstarted_imports = imports.unstarted_with(person)
    plan.uploads = imports.uploads_with(person)
    plan.in_use = [*rules.in_force(), *_in_use(person)]
    _scan_store(plan, person)
    return plan


def _with_later_input(person: Person) -> set[UUID]:
    inputs = AuditEntry.objects.filter(event="run.continued").values_list("run_id", "data")
    return {key for key, data in in_batches(inputs) if key and person.is_in(data.get("input"))}


def _discussed_in(person: Person) -> set[UUID]:
    """The runs whose questions, answers or comments have the value."""
    texts = ItemText.objects.filter(approval__erased_at=None)
    rows = in_batches(texts.values_list("approval__run", *ItemText.TEXTS))
    return {key for key, *words in rows if person.is_spelt_in(words)}


def _scan_runs(person: Person, rules: Rules) -> tuple[set[UUID], set[UUID]]:
    """Every run is read, as no index knows a field at any depth, in any spelling."""
    theirs, mentions = set(), set()
    columns = ("pk", "workflow", "key", "state", "input", "next_input", "context", "config")
    rows = Run.objects.filter(erased_at=None).order_by().values_list(*columns)
    for run_id, workflow, key, state, *given in in_batches(rows):
        if rules.are_changed_in(given[0]) if workflow == CHANGE_WORKFLOW else person.is_in(given):
            theirs.add(run_id)
        elif person.is_anywhere_in([key, state, given]):
            mentions.add(run_id)
    return theirs, mentions


def _thread_data() -> Iterator[tuple[Any, ...]]:
    yield from in_batches(Thread.objects.values_list("pk", "metadata"))
    yield from in_batches(
        ThreadRun.objects.order_by().values_list("thread", "metadata", "input", "context", "config")
    )


def _sorted_into(plan: Plan, run_ids: set[UUID]) -> Plan:
    """A second look at an order holds a copy of it, and so goes with it."""
    keys = list(run_ids)
    for start in range(0, len(keys), ROWS_AT_ONCE):
        some = keys[start : start + ROWS_AT_ONCE]
        looks = Run.objects.filter(workflow=SECOND_LOOK_WORKFLOW, key__in=list(map(str, some)))
        found = (Run.objects.filter(pk__in=some) | looks).filter(erased_at=None)
        ended = set(erasable().filter(pk__in=found).values_list("pk", flat=True))
        plan.runs += ended
        plan.open_runs += set(found.values_list("pk", flat=True)) - ended
    plan.runs, plan.open_runs = sorted(set(plan.runs)), sorted(set(plan.open_runs))
    return plan


def _scan_store(plan: Plan, person: Person) -> None:
    from workflows.checkpoints.codec import decode

    for item in in_batches(StoreItem.objects.defer("vectors")):
        labels, value = [*item.namespace, item.key], jsonable(decode(bytes(item.data)))
        is_filed_under = any(person.has_value(each) and person.is_spelt_in(each) for each in labels)
        if is_filed_under or person.is_in(value):
            plan.store_items.append(item.pk)
        elif person.is_spelt_in([labels, value]):
            plan.in_use.append(_("The store's item “%(name)s”") % {"name": item})


def _in_use(person: Person) -> Iterator[str]:
    for schedule in Schedule.objects.all():
        if person.is_anywhere_in(
            [schedule.name, schedule.input, schedule.context, schedule.config, schedule.metadata]
        ):
            yield _("The schedule “%(name)s”") % {"name": schedule}
    for assistant in Assistant.objects.all():
        if person.is_anywhere_in(
            [assistant.name, assistant.context, assistant.config, assistant.metadata]
        ):
            yield _("The assistant “%(name)s”") % {"name": assistant}
    for batch in imports.unfinished_with(person):
        yield _("The unfinished import “%(name)s”") % {"name": batch}
