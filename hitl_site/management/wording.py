"""Words that several commands share."""


def count_runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count:,} runs"
