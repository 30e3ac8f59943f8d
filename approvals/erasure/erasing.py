"""Carries out a plan. It is safe to stop half way, and to do again."""

from collections.abc import Callable

from django.db import connection, transaction

from approvals import audit
from approvals.audit import erasures
from approvals.erasure import imports
from approvals.erasure.finding import Plan
from approvals.erasure.person import Person
from approvals.erasure.rules import Rules
from approvals.erasure.runs import erase_run
from approvals.models import ItemText, RunText
from approvals.signals import erasing
from workflows.db.sqlite import with_gaps
from workflows.db.user_model import User
from workflows.history.erasing import erase_thread
from workflows.models import StoreItem


def carry_out(plan: Plan, actor: User | None, progress: Callable[[], object] = lambda: None) -> int:
    """Returns how many runs were erased. Their copies go first, as those are found through them."""
    count = 0
    if plan.runs:
        erasing.send(None, run_ids=plan.runs)
        imports.forget_rows_of(plan.runs)
    for run_id in with_gaps(plan.runs):
        count += erase_run(run_id, actor, plan.why)
        progress()
    if plan.person:
        _erase_the_rest(plan, plan.person, actor, count)
        _tidy_search_index()
    return count


def _erase_the_rest(plan: Plan, person: Person, actor: User | None, count: int) -> None:
    imports.forget(person, plan.unstarted_imports, plan.uploads)
    with transaction.atomic():
        for key in plan.store_items:
            StoreItem.objects.filter(pk=key).delete()
        for thread_id in plan.threads:
            erase_thread(thread_id)
        audit.lock()
        counts = {
            "runs": count,
            "open_runs": len(plan.open_runs),
            "store_items": len(plan.store_items),
        }
        erasures.rewrite(Rules(person).erase(), actor, plan.why | counts)


def _tidy_search_index() -> None:
    """SQLite's index only marks words as deleted, until its parts are merged."""
    for model in (RunText, ItemText) if connection.vendor == "sqlite" else ():
        index = f"{model._meta.db_table}_index"
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {index}({index}) VALUES ('optimize')")
