"""An append-only, hash-chained record of who did what."""

from approvals.audit.trail import append, entry, record, via

__all__ = ["append", "entry", "record", "via"]
