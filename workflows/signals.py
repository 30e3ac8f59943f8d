"""How the rest of the product hears of runs.

Each is sent inside the transaction that makes the change, with the run locked. A receiver's
writes commit or roll back with it.
"""

from django.dispatch import Signal

# Arguments: runs, actor, and for an import's rows `arrived_at`, when their file was confirmed. New
# runs were queued.
runs_started = Signal()

# Arguments: run, event, actor, note. `event` is the new status, or one of "retried", "asked_again",
# "continued", "recovered", "forked", "pruned" and "erased". Being claimed by a worker is not
# announced.
run_changed = Signal()

# Argument: run. It is done or cancelled. A failed or blocked run has not ended, as it can be
# retried.
run_ended = Signal()

# Argument: pause. The graph has asked a new question.
pause_opened = Signal()

# Argument: pause. It needs no answer any more. Its status says whether it was superseded or
# cancelled.
pause_withdrawn = Signal()

# Arguments: pause, reason. The graph found the answer invalid, and the pause is open again.
answer_refused = Signal()

# Argument: pause. The graph has taken the answer, and a checkpoint holds it.
answer_consumed = Signal()
