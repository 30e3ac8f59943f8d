"""How other code hears of items and pages. The signals of runs are in `workflows.signals`."""

from django.dispatch import Signal

# Arguments: approval, event, actor, data. It is sent inside the transaction that makes the change.
# `approvals.inbox.events` lists the events.
item_changed = Signal()

# Arguments: approval, question. An item is being made, and is not saved yet. A receiver may set its
# `known`, which policies and its page then see.
item_drafted = Signal()

# Argument: request. One of the desk's pages was drawn for it.
page_shown = Signal()

# Argument: run_ids. These runs' data is about to be erased, and so should any copy of it.
erasing = Signal()
