"""The chaos benchmark, in short, and its judge."""

import re
import sys
from pathlib import Path

import pytest

from benchmarks.chaos.faults import FIRST_ROUND
from benchmarks.chaos.judge import judge
from tests.support import Process


def test_the_promise_holds_under_each_kind_of_fault(request, tmp_path):
    if not request.config.getoption("postgres"):
        pytest.skip("Runs with --postgres.")
    # These skip the test, and say what to install, if a program is missing.
    request.getfixturevalue("postgres")
    request.getfixturevalue("redis")
    command = [sys.executable, "-m", "benchmarks.chaos", "--runs=50", "--seconds=300"]
    chaos = Process(command, tmp_path / "chaos.log", cwd=Path(__file__).parents[2]).start()
    # SIGTERM, if we are interrupted, so that it ends its own servers.
    request.addfinalizer(chaos.stop)
    assert chaos.wait(timeout=600) == 0, chaos.log
    figures = dict(re.findall(r"^(.+?) +(\d+)$", chaos.log, re.MULTILINE))
    assert figures["runs"] == "50"
    assert int(figures["decisions acknowledged"]) >= 50
    assert int(figures["decisions undone"]) + int(figures["undos that came too late"]) > 0
    assert [figures[fault] for fault in FIRST_ROUND] == ["1"] * len(FIRST_ROUND)


def decided(answer, question="first"):
    decision = {"run": "a", "question": question, "answer": answer}
    return [{"event": "sent", **decision}, {"event": "acknowledged", **decision}]


def undone(answer):
    return [
        {**line, "event": event}
        for line, event in zip(decided(answer), ["sent", "undone"], strict=True)
    ]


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
        (undone("x") + decided("y") + acted("y"), set()),
        (undone("x") + decided("x") + acted("x"), set()),
        (undone("x") + acted("x"), {"applied_though_undone"}),
        (undone("x")[:1] + acted("x") + undone("x")[1:], {"applied_though_undone"}),
        ([{"event": "started", "run": "a"}], {"unfinished"}),
    ],
)
def test_the_judge_names_each_fault(lines, faults):
    assert judge(lines).faults.keys() == faults


def test_a_repeat_under_the_same_key_is_counted_and_allowed():
    verdict = judge(decided("x") + acted("x") + acted("x"))
    assert (verdict.repeated, verdict.faults) == (1, {})
