"""Which run the calling code works for. Logging imports this, so it must stay quick to import."""

from contextvars import ContextVar
from uuid import UUID

current_run: ContextVar[UUID | None] = ContextVar("current_run", default=None)
