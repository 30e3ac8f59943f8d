"""The Django admin. Importing a module registers its pages."""

from approvals.admin import approvals, policies, runs

__all__ = ["approvals", "policies", "runs"]
