"""Holds what the nodes did against what the server acknowledged. It never reads the database."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.chaos.log import Line


@dataclass(frozen=True)
class Verdict:
    runs: int
    decisions: int
    undone: int
    steps: int
    # Executions of a step after its first, under the same idempotency key. These are allowed.
    repeated: int
    # Acknowledged decisions that no step acted on for their own run and question.
    lost: list[tuple[str, ...]]
    # Answers that a step acted on, which nobody had yet sent for that run and question.
    misdirected: list[tuple[str, ...]]
    # Questions on whose answer one step acted under two idempotency keys.
    applied_twice: list[tuple[str, ...]]
    # Decisions that a step acted on, before or after the server said that they were undone.
    applied_though_undone: list[tuple[str, ...]]
    # Questions that came back to the inbox after a decision on them was acknowledged.
    asked_twice: list[tuple[str, ...]]
    # Acknowledged runs whose last step never ran.
    unfinished: list[str]

    @property
    def faults(self) -> dict[str, list[object]]:
        return {name: found for name, found in vars(self).items() if found and type(found) is list}


def judge(lines: Iterable[Line]) -> Verdict:
    """`lines` are in the order in which they were written."""
    started, finished = set(), set()
    sent: set[tuple[str, ...]] = set()
    acknowledged, acted_on, misdirected = [], set(), set()
    undos, undone, escaped = 0, set(), set()
    keys: dict[tuple[str, ...], set[str]] = defaultdict(set)
    executions: Counter[str] = Counter()
    for line in lines:
        run = line["run"]
        if line["event"] == "started":
            started.add(run)
        elif line["event"] == "sent":
            sent.add(_decision(line))
            # A breakpoint has only one answer, so that comes again after an undo.
            undone.discard(_decision(line))
        elif line["event"] == "acknowledged":
            acknowledged.append(_decision(line))
        elif line["event"] == "undone":
            undos += 1
            undone.add(_decision(line))
            escaped |= acted_on & {_decision(line)}
        elif line["event"] == "step":
            executions[line["key"]] += 1
            if line["step"] == "finish":
                finished.add(run)
            for question, answer in line["answers"].items():
                taken = (run, question, str(answer))
                (acted_on if taken in sent else misdirected).add(taken)
                escaped |= undone & {taken}
                keys[run, question, line["step"]].add(line["key"])
    asked = Counter(decision[:2] for decision in acknowledged)
    return Verdict(
        runs=len(started),
        decisions=len(acknowledged),
        undone=undos,
        steps=len(executions),
        repeated=executions.total() - len(executions),
        lost=[decision for decision in acknowledged if decision not in acted_on],
        misdirected=sorted(misdirected),
        applied_twice=sorted({place[:2] for place, used in keys.items() if len(used) > 1}),
        applied_though_undone=sorted(escaped),
        asked_twice=[question for question, times in asked.items() if times > 1],
        unfinished=sorted(started - finished),
    )


def _decision(line: Line) -> tuple[str, ...]:
    return line["run"], line["question"], line["answer"]
