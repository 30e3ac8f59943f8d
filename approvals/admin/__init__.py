"""The Django admin. Importing a module registers its pages."""

from approvals.admin import accounts, approvals, policies, runs

__all__ = ["accounts", "approvals", "policies", "runs"]
