from approvals.models.approvals import Approval
from approvals.models.audit import AuditEntry
from approvals.models.decisions import Comment, Decision
from approvals.models.node_forms import NodeForm
from approvals.models.policies import Policy, Priority
from approvals.models.search import ItemText, RunText

__all__ = [
    "Approval",
    "AuditEntry",
    "Comment",
    "Decision",
    "ItemText",
    "NodeForm",
    "Policy",
    "Priority",
    "RunText",
]
