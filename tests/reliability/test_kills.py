"""SIGKILL just before and just after every commit of a run's start, resumes and undos."""

import json
import os
from itertools import product

import pytest

from benchmarks.chaos.judge import judge
from benchmarks.chaos.log import VARIABLE, Log
from benchmarks.chaos.shapes import GRAPHS, QUESTIONS

BOUNDARIES = set(product(["before", "after"], ["start", "claim", "step", "finish", "decide"]))


# CI shares the graphs out between the two databases, to save time.
HALVES = {"first": slice(0, None, 2), "second": slice(1, None, 2), "": slice(None)}
SHAPES = list(QUESTIONS)[HALVES[os.environ.get("HITL_TEST_KILLS_HALF", "")]]


def kill_at_every_commit(desk, shapes):
    """Returns the log of each run that had a process killed under it."""
    log = Log(desk.directory / "effects.jsonl")
    desk.config(GRAPHS)
    desk.env |= {VARIABLE: log.path, "HITL_REDIS_URL": None}
    code = f"from tests.reliability.trials import main; main({shapes!r})"
    result = desk.hitl("shell", "--no-imports", "-c", code, check=True, timeout=600)
    trials = {name: [] for name in json.loads(result.stdout)}
    for line in log.read():
        trials.get(line["run"], []).append(line)
    return trials


def only(lines, event):
    return [line for line in lines if line["event"] == event]


@pytest.fixture(scope="module")
def all_trials(module_desk):
    return kill_at_every_commit(module_desk, SHAPES)


@pytest.fixture(params=SHAPES)
def shape(request):
    return request.param


@pytest.fixture
def trials(all_trials, shape):
    trials = {name: lines for name, lines in all_trials.items() if name.startswith(f"{shape}-")}
    kills = [line for lines in trials.values() for line in only(lines, "killed")]
    assert len(kills) == len(trials)
    assert {(kill["side"], kill["commit"]) for kill in kills} == BOUNDARIES
    return trials


def test_every_question_is_asked_once_and_gets_its_own_answer(trials, shape):
    for name, lines in trials.items():
        [kill], end = only(lines, "killed"), only(lines, "ended")[-1]
        assert (end["status"], end["items"]) == ("done", len(QUESTIONS[shape])), (kill, end)
        assert judge(lines).faults == {}, kill

        sent = only(lines, "sent")
        # Only a decision that was never committed has to be made again.
        again = (kill["side"], kill["commit"]) == ("before", "decide")
        assert len(sent) == len(QUESTIONS[shape]) + again, name
        answers = {line["question"]: line["answer"] for line in sent}
        assert only(lines, "step")[-1]["answers"] == answers, name


def test_a_run_exists_exactly_when_its_start_was_committed(trials):
    for lines in trials.values():
        [kill], [recovery] = only(lines, "killed"), only(lines, "recovering")
        assert recovery["stored"] == ((kill["side"], kill["commit"]) != ("before", "start"))


def test_a_saved_step_never_runs_again_and_an_unsaved_one_keeps_its_key(all_trials):
    """Over all shapes together: timing decides which writes share a commit, and so die together."""
    spared = repeated = 0
    for name, lines in all_trials.items():
        [recovery] = only(lines, "recovering")
        at, saved = lines.index(recovery), set(recovery["saved"])
        before, after = only(lines[:at], "step"), only(lines[at:], "step")
        assert not saved & {step["task"] for step in after}, name

        keys = {step["step"]: step["key"] for step in before}
        assert all(keys.get(step["step"], step["key"]) == step["key"] for step in after), name
        spared += len(saved & {step["task"] for step in before})
        repeated += judge(lines).repeated
    assert spared > 0
    assert repeated > 0


def test_a_delayed_answer_and_its_undo_outlive_every_kill(desk):
    trials = kill_at_every_commit(desk, ["parallel+undo"])
    kills = [kill for lines in trials.values() for kill in only(lines, "killed")]
    commits = set(product(["before", "after"], ["undo", "decide", "deliver"]))
    assert {(kill["side"], kill["commit"]) for kill in kills} == commits
    for name, lines in trials.items():
        [kill], sent = only(lines, "killed"), only(lines, "sent")
        assert (only(lines, "ended")[-1]["status"], judge(lines).faults) == ("done", {}), name
        # A slip and an answer for each question. Only what was never committed is sent again.
        again = kill["side"] == "before" and kill["commit"] == "decide"
        assert len(sent) == 2 * len(QUESTIONS["parallel"]) + again, name
        meant = {line["question"]: line["answer"] for line in sent}
        acted_on = {pair for step in only(lines, "step") for pair in step["answers"].items()}
        assert acted_on == set(meant.items()), name


@pytest.mark.parametrize("without", ["probe", None])
def test_only_the_probe_keeps_an_answer_from_a_question_that_is_saved_but_not_open(desk, without):
    desk.env |= {"CHAOS_WITHOUT": without, "HITL_TEST_FINISH_APART": 1}
    trials = kill_at_every_commit(desk, ["one_node"])
    assert any(judge(lines).misdirected for lines in trials.values()) == bool(without)
