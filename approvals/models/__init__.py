from approvals.models.approvals import Approval
from approvals.models.audit import AuditEntry
from approvals.models.decisions import Comment, Decision
from approvals.models.policies import Policy, Priority

__all__ = ["Approval", "AuditEntry", "Comment", "Decision", "Policy", "Priority"]
