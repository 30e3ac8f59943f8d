from approvals.models.approvals import Approval, Decision

__all__ = ["Approval", "Decision"]
