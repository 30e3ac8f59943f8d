"""Words that several commands share."""

NO_PROJECT = (
    "There is no langgraph.json here, so the workflows are the bundled examples. "
    "For your own, run hitl in its folder, or name it in HITL_CONFIG."
)


def count_runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count:,} runs"
