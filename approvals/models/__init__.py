from approvals.models.absences import Delegation, Snooze
from approvals.models.approvals import Approval
from approvals.models.assistants import Assistant, Schedule
from approvals.models.audit import AuditEntry
from approvals.models.decisions import Attachment, Comment, Decision
from approvals.models.node_forms import NodeForm
from approvals.models.orders import Order, OrderRules, OrderSource
from approvals.models.policies import GroupInUse, Policy, Priority, ReasonList, Switch
from approvals.models.search import ItemText, RunText
from approvals.models.seats import Seat

__all__ = [
    "Approval",
    "Assistant",
    "Attachment",
    "AuditEntry",
    "Comment",
    "Decision",
    "Delegation",
    "GroupInUse",
    "ItemText",
    "NodeForm",
    "Order",
    "OrderRules",
    "OrderSource",
    "Policy",
    "Priority",
    "ReasonList",
    "RunText",
    "Schedule",
    "Seat",
    "Snooze",
    "Switch",
]
