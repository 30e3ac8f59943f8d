"""The Django admin. Importing a module registers its pages."""

from approvals.admin import approvals, runs

__all__ = ["approvals", "runs"]
