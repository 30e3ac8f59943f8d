"""The bundled workflows, written against the public API only."""

import os
import re
from importlib.metadata import version

# The first LangGraph whose interrupt() takes a response_schema.
FIRST_WITH_SCHEMAS = (1, 2, 12)

_NAMES = [
    "order_risk",
    "feedback",
    "plan_approval",
    "two_questions",
    "gate",
    "review_draft",
    "dangerous_tool",
    "validate_answer",
    "subgraph_approval",
    "parallel_signoffs",
    "debug_pause",
    "typed_form",
    "notify_once",
]
# Asking LangGraph itself would mean importing it along with the settings.
if tuple(map(int, re.findall(r"\d+", version("langgraph"))[:3])) < FIRST_WITH_SCHEMAS:
    _NAMES.remove("typed_form")

_AGENTS = {
    "refund": "A support agent whose refunds wait for approval. Try “Order ORD_888 never arrived”.",
    "assistant": "An agent that reads, deletes and mails files. Try “Delete old_report.txt”.",
    "weather": "A hand-built agent whose every call is reviewed. Try “Weather in Beijing?”.",
}


def is_scripted() -> bool:
    """Whether a scripted model stands in for a real one."""
    return not os.environ.get("HITL_MODEL", "").strip()


def _agent(name: str) -> dict[str, str]:
    notice = " A scripted model answers. Set HITL_MODEL for a real one." if is_scripted() else ""
    return {"path": f"{__name__}.{name}:graph", "description": _AGENTS[name] + notice}


# Served when there is no langgraph.json.
EXAMPLES: dict[str, str | dict[str, str]] = {
    **{name: f"{__name__}.{name}:graph" for name in _NAMES},
    **{name: _agent(name) for name in _AGENTS},
}

# Always served.
BUILT_IN = {"ask": f"{__name__}.ask:graph"}
