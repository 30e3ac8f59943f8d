"""How the rest of the product hears of runs.

Each is sent inside the transaction that makes the change, with the run locked. A receiver's
writes commit or roll back with it.
"""

from django.dispatch import Signal

# runs, actor. New runs were queued.
runs_started = Signal()

# run, event, actor, note. `event` is the new status, or one of "retried", "asked_again",
# "continued", "recovered", "forked" and "pruned". Being claimed by a worker is not announced.
run_changed = Signal()

# run. It is done or cancelled. A failed or blocked run has not ended, as it can be retried.
run_ended = Signal()

# pause
pause_opened = Signal()

# pause. Its status says whether it was superseded or cancelled.
pause_withdrawn = Signal()

# pause, reason. The graph found the answer invalid, and the pause is open again.
answer_refused = Signal()

# pause
answer_consumed = Signal()
