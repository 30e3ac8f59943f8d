"""How other code hears of items. Those of runs are in `workflows.signals`."""

from django.dispatch import Signal

# Arguments: approval, event, actor, data. It is sent inside the transaction that makes the change.
# `approvals.inbox.events` lists the events.
item_changed = Signal()
