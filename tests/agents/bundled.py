"""What the tests of the bundled agents share."""

import functools

import pytest

from hitl_site.examples import assistant, refund, weather
from hitl_site.examples.scripted import model
from tests.agents.scripts import Playback

COUNTED = [
    refund.do_refund,
    refund.read_courier_note,
    assistant.read_file,
    assistant.delete_file,
    assistant.send_email,
    weather.get_weather,
]


@pytest.fixture
def ran(monkeypatch):
    """The first two arguments of each execution of a tool that is under review, as text."""
    executions = []

    def counted(function):
        @functools.wraps(function)
        def run(**args):
            executions.append(" ".join([function.__name__, *map(str, list(args.values())[:2])]))
            return function(**args)

        return run

    for tool in COUNTED:
        monkeypatch.setattr(tool, "func", counted(tool.func))
    monkeypatch.setattr(model, "SECONDS_PER_WORD", 0)
    return executions


@pytest.fixture
def play(monkeypatch, drive):
    """`play(module, turns)` runs that agent on a model that makes just these calls."""

    def start(module, *turns):
        monkeypatch.setattr(module, "chat_model", lambda: Playback(turns=list(turns)))
        return drive(module.__name__.rpartition(".")[2], chat("Please help."))

    return start


def chat(request):
    return {"messages": [{"role": "user", "content": request}]}


def last_words(run):
    assert run.status == "done", run
    return run.state["messages"][-1]["content"]


def results(run):
    return [each["content"] for each in run.state["messages"] if "tool_call_id" in each]


def decide_each(run, *answers):
    """Decides a batch. An answer is an action, or an action and its value. Edits are merged."""
    decisions = []
    for call, answer in zip(run.item.question.parts["calls"], answers, strict=True):
        action, *value = [answer] if isinstance(answer, str) else answer
        decisions.append(
            call.decision(action, *([call.args | value[0]] if action == "edit" else value))
        )
    return run.decide("submit", decisions)
