"""The parts of pages that keep themselves up to date, and the socket that sends them."""

from approvals.live import regions

__all__ = ["regions"]
