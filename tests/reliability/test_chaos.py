"""The chaos benchmark, in short, and its judge."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.chaos.faults import FIRST_ROUND
from benchmarks.chaos.judge import judge


def test_the_promise_holds_under_each_kind_of_fault(request):
    if not request.config.getoption("postgres"):
        pytest.skip("Runs with --postgres.")
    command = [sys.executable, "-m", "benchmarks.chaos", "--runs=40", "--seconds=300"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    figures = dict(re.findall(r"^(.+?) +(\d+)$", result.stdout, re.MULTILINE))
    assert figures["runs"] == "40"
    assert int(figures["decisions acknowledged"]) >= 40
    assert [figures[fault] for fault in FIRST_ROUND] == ["1"] * len(FIRST_ROUND)


def decided(answer, question="first"):
    decision = {"run": "a", "question": question, "answer": answer}
    return [{"event": "sent", **decision}, {"event": "acknowledged", **decision}]


def acted(answer, key="key", run="a"):
    return [{"event": "step", "run": run, "step": "pay", "key": key, "answers": {"first": answer}}]


@pytest.mark.parametrize(
    ("lines", "faults"),
    [
        (decided("x") + acted("x"), set()),
        (decided("x"), {"lost"}),
        (decided("x", "second") + acted("x"), {"lost", "misdirected"}),
        (decided("x") + acted("x") + acted("x", run="b"), {"misdirected"}),
        (acted("x") + decided("x"), {"lost", "misdirected"}),
        (decided("x") + acted("x") + acted("x", key="other"), {"applied_twice"}),
        (decided("x") + decided("y") + acted("y"), {"lost", "asked_twice"}),
        ([{"event": "started", "run": "a"}], {"unfinished"}),
    ],
)
def test_the_judge_names_each_fault(lines, faults):
    assert judge(lines).faults.keys() == faults


def test_a_repeat_under_the_same_key_is_counted_and_allowed():
    verdict = judge(decided("x") + acted("x") + acted("x"))
    assert (verdict.repeated, verdict.faults) == (1, {})
