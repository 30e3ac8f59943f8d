"""What each graph asks, and how a reviewer answers it."""

import secrets
from typing import Any

BREAKPOINT = "breakpoint"
QUESTIONS = {
    "sequence": ["first", "second"],
    "one_node": ["first", "second"],
    "parallel": ["first", "second"],
    "subgraph": ["first", "second"],
    "functional": ["first", "second"],
    "breakpoint": [BREAKPOINT],
    "edited": ["first", "second"],
    "with_ask": ["first"],
}
GRAPHS = {name: f"benchmarks.chaos.graphs:{name}" for name in QUESTIONS}

# Two more workflows run the graph `sequence`, each under a policy.
STAGED, TIMED = "staged", "timed"
DUE_SECONDS = 1
DEFAULT_ANSWER = "by the deadline"
POLICIES = {
    STAGED: {"allow_self": True, "stages": [{"groups": ["Reviewers"]}, {"groups": ["finance"]}]},
    TIMED: {
        "allow_self": True,
        "groups": ["Reviewers"],
        "due_in": DUE_SECONDS,
        "on_due": {"action": "reply", "value": DEFAULT_ANSWER},
    },
}
WORKFLOWS = GRAPHS | dict.fromkeys(POLICIES, GRAPHS["sequence"])


def answer_to(kind: str, payload: Any) -> tuple[dict[str, str], dict[str, str]]:
    """A decision as the log records it, and as it is sent. No two carry the same answer."""
    answer = secrets.token_hex(8)
    if kind == BREAKPOINT and (name := payload["before"][0]) in QUESTIONS["edited"]:
        run, body = (
            payload["state"]["run"],
            {"action": "edit", "value": {"answers": {name: answer}}},
        )
    elif kind == BREAKPOINT:
        # The exception: continuing carries no value.
        run, name, answer = payload["state"]["run"], BREAKPOINT, BREAKPOINT
        body = {"action": "continue"}
    elif kind == "ask":
        run, name = payload["details"]["run"], payload["details"]["name"]
        body = {"action": "approve", "comment": answer}
    else:
        run, name = payload["run"], payload["name"]
        body = {"action": "reply", "value": answer}
    return {"run": run, "question": name, "answer": answer}, body
