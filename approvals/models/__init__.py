from approvals.models.approvals import Approval, Comment, Decision
from approvals.models.audit import AuditEntry
from approvals.models.policies import Policy, Priority

__all__ = ["Approval", "AuditEntry", "Comment", "Decision", "Policy", "Priority"]
