"""An append-only, hash-chained record of who did what."""

from approvals.audit.trail import append, entry, lock, record, via

__all__ = ["append", "entry", "lock", "record", "via"]
