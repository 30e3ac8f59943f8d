"""What every page or order asks must not read through all past decisions."""

import pytest
from django.db import connection

from approvals.inbox.undo import latest_undoable
from approvals.orders.block_list import is_joining
from approvals.users.roles import roles_of


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL goes by its statistics.")
@pytest.mark.parametrize("ask", [latest_undoable, lambda user: is_joining("acme")])
def test_decisions_that_can_be_undone_are_found_by_their_timers(reviewer, ask):
    sent = []

    def note(execute, text, values, many, context):
        sent.append((text, values))
        return execute(text, values, many, context)

    roles_of(reviewer)
    with connection.execute_wrapper(note):
        ask(reviewer)
    [(text, values)] = sent
    plan = [row[-1] for row in connection.cursor().execute(f"EXPLAIN QUERY PLAN {text}", values)]
    assert "INDEX approval_timers" in plan[0]
    assert not [step for step in plan if "decision_user_id" in step or step.startswith("SCAN")]
