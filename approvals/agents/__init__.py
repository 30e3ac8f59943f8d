"""Agent middleware that adds to LangChain's own. This package needs no Django.

List them in this order: `[HumanInTheLoopMiddleware(...), ReviewResults(...), ToolGuard(...)]`.
"""

from approvals.agents.guard import ToolGuard
from approvals.agents.results import ReviewResults

__all__ = ["ReviewResults", "ToolGuard"]
