"""The bundled workflows, written against the public API only."""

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

# Served when there is no langgraph.json.
EXAMPLES = {name: f"{__name__}.{name}:graph" for name in _NAMES}

# Always served.
BUILT_IN = {"ask": f"{__name__}.ask:graph"}
