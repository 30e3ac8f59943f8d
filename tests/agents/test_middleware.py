"""Real agents, with LangChain's middleware and ours. Each `work()` is a new worker."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    before_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState
from langgraph.types import Command, interrupt

from approvals.agents import ReviewResults, ToolGuard
from approvals.inbox.hidden_results import messages_for, payload_for, question_for
from approvals.live import registry
from approvals.runs.actions import state_for
from tests.agents.bundled import decide_each
from tests.agents.scripts import HELLO, Playback, calls
from tests.driving import chain
from tests.pages import press, signed_in, words
from tests.versions import MODES, needs, reviewing
from workflows.engine.streaming import Progress
from workflows.errors import Invalid
from workflows.graphs.fingerprints import fingerprint
from workflows.models import Run

PAY = ("pay", {"account": "007", "amount": 100})
READ = ("read", {"path": "a"})


class Rig:
    def __init__(self, drive):
        self.ran, self.drive = [], drive

        @tool
        def pay(account: str, amount: int) -> str:
            """Pay."""
            self.ran.append((account, amount))
            return "paid"

        @tool
        def read(path: str) -> str:
            """Read."""
            self.ran.append(path)
            get_stream_writer()(f"secret {path}")
            return f"secret {path}"

        self.tools = [pay, read]

    def agent(self, turns, *middleware, **options):
        self.model = Playback(turns=turns)
        return create_agent(self.model, self.tools, middleware=middleware, **options)

    def start(self, turns, *middleware, **options):
        return self.drive(self.agent(turns, *middleware), HELLO, **options)


@pytest.fixture
def rig(drive):
    return Rig(drive)


@pytest.fixture(params=MODES)
def review(request):
    return reviewing({"pay": True}, request.param)


def say(run, action, *value):
    """In a batch, an edit or a supplied result is one entry of `submit`."""
    if run.item.kind == "tool_batch" and action in ("edit", "reply"):
        return run.decide("submit", [run.item.question.parts["calls"][0].decision(action, *value)])
    return run.decide(action, *value)


@pytest.mark.parametrize(
    ("answer", "ran", "told"),
    [
        (["approve"], [("007", 100)], "paid"),
        (["edit", {"account": "007", "amount": 5}], [("007", 5)], "paid"),
        (["reject", "Too much."], [], "Too much."),
        (["reject"], [], "rejected"),
        pytest.param(["reply", "Paid by hand."], [], "Paid by hand.", marks=needs("respond")),
    ],
    ids=str,
)
def test_what_runs_is_what_was_approved(rig, review, answer, ran, told):
    run = rig.start([calls(PAY)], review)
    assert (rig.ran, run.item.question.stage, run.item.amount) == ([], "before_tool", "100")
    assert run.item.pause.messages[-1]["content"] == "I will use a tool."
    assert "Args:" not in run.item.question.parts["calls"][0].description
    assert (say(run, *answer).status, rig.ran, len(rig.model.seen)) == ("done", ran, 2)
    assert told in rig.model.results()[0]
    assert (run.input_tokens, run.output_tokens) == (20, 6)


def test_other_tools_run_freely_and_a_new_call_is_reviewed_again(rig, review):
    run = rig.start([calls(READ), calls(PAY), calls(PAY)], review)
    assert (run.decide("reject", "Try again.").status, rig.ran) == ("waiting", ["a"])
    assert (run.decide("approve").status, rig.ran) == ("done", ["a", ("007", 100)])


def test_an_edit_is_held_to_the_tools_own_schema(rig, review):
    with pytest.raises(Invalid, match="amount"):
        say(rig.start([calls(PAY)], review), "edit", {"account": "007", "amount": 1.5})


def test_a_misspelt_argument_is_refused(rig, review):
    with pytest.raises(Invalid, match="amuont: The tool takes no such argument"):
        say(rig.start([calls(PAY)], review), "edit", {**PAY[1], "amuont": 1})


@pytest.mark.parametrize("input", [{}, {"message": "pay"}])
def test_an_agent_does_not_start_without_messages(rig, input):
    with pytest.raises(Invalid, match="messages"):
        rig.drive(rig.agent([]), input)


def test_the_outcome_of_an_agents_item_shows_its_last_words(rig, review, admin):
    run = rig.start([calls(PAY)], review)
    item = run.item
    run.decide("approve")
    shown = words(registry.draw(admin, f"outcome:{item.pk}").html)
    assert shown.endswith("Done.")
    assert "Middleware" not in shown


def test_each_call_of_a_batch_gets_its_own_decision(rig):
    turn = calls(PAY, READ, ("pay", {"account": "b", "amount": 2}))
    run = rig.start([turn], HumanInTheLoopMiddleware({"pay": True}))
    run.decide("submit", [{"type": "reject", "message": "No."}, {"type": "approve"}])
    assert sorted(rig.ran, key=str) == [("b", 2), "a"]


@pytest.mark.parametrize(
    "decisions",
    [
        [],
        [{"type": "approve"}] * 2,
        [{"type": "accept"}],
        [{"type": "respond"}],
        [{"type": "approve", "args": {"amount": 1}}],
        [{"type": "edit", "edited_action": {"name": "read", "args": PAY[1]}}],
        [{"type": "edit", "edited_action": {"name": "pay", "args": "x"}}],
    ],
    ids=str,
)
def test_a_malformed_batch_answer_never_reaches_the_graph(rig, decisions):
    run = rig.start([calls(PAY)], HumanInTheLoopMiddleware({"pay": True}))
    with pytest.raises(Invalid):
        run.decide("submit", decisions)
    assert run.decide("approve").status == "done"


@pytest.mark.parametrize("mode", MODES)
def test_only_the_allowed_decisions_are_offered(rig, mode):
    config = {"pay": {"allowed_decisions": ["approve"]}}
    run = rig.start([calls(PAY)], reviewing(config, mode))
    assert [action.name for action in run.item.question.parts["calls"][0].actions] == ["approve"]
    assert not run.item.question.can_reject


@pytest.mark.parametrize(
    ("answer", "shown"), [(["approve"], "secret a"), (["edit", "cleaned"], "cleaned")], ids=str
)
def test_a_result_is_reviewed_and_the_tool_runs_once(rig, answer, shown):
    run = rig.start([calls(READ)], ReviewResults(["read"]))
    assert (run.item.kind, run.item.question.stage) == ("tool_result", "after_tool")
    assert len(rig.model.seen) == 1
    assert (run.decide(*answer).status, rig.ran, rig.model.results()) == ("done", ["a"], [shown])


def test_rejecting_a_result_withholds_the_rest_and_stops_the_agent(rig):
    turn = calls(*(("read", {"path": path}) for path in "abc"))
    run = rig.start([turn], ReviewResults(["read"])).decide("approve").decide("reject", "Private.")
    assert (run.status, len(rig.model.seen), sorted(rig.ran)) == ("done", 1, ["a", "b", "c"])
    first, *rest = (each["content"] for each in run.state["messages"] if each["type"] == "tool")
    assert first == "secret a"
    assert rest == ["A reviewer withheld this result and stopped the agent. Private."] * 2


def test_only_a_tool_that_ran_has_its_result_reviewed(rig, review):
    run = rig.start([calls(PAY), calls(PAY)], ReviewResults(["pay"]), review)
    assert run.decide("reject").item.question.stage == "before_tool"
    payload = say(run, "edit", {"account": "007", "amount": 5}).item.pause.payload
    assert (payload["type"], payload["args"]["amount"]) == ("tool_result", 5)


def test_a_result_under_review_is_hidden_from_those_who_may_not_decide_it(
    rig, requester, reviewer, auditor, monkeypatch
):
    streamed, take = [], Progress.take

    def spy(self, *event):
        take(self, *event)
        streamed.append(self.changes().get("stream"))

    monkeypatch.setattr(Progress, "take", spy)
    run = rig.start([calls(READ)], ReviewResults(["read"]), requester=requester)

    def all_shown_to(user):
        parts = [state_for(user, Run.objects.get()), payload_for(user, run.item)]
        return [
            *map(json.dumps, parts),
            str(messages_for(user, run.item)),
            str(question_for(user, run.item)),
        ]

    assert not any("secret" in text for text in all_shown_to(requester))
    assert all("secret" in text for user in (reviewer, auditor) for text in all_shown_to(user))
    assert "I will use a tool." in str(streamed)
    assert "secret" not in str(streamed)


def at_most_100(call):
    if call["args"].get("amount", 0) > 100:
        return "The most is 100."
    return None


def test_the_guard_refuses_before_anyone_is_asked(rig, review):
    turn = calls(("pay", {"account": "x", "amount": 101}), PAY)
    run = rig.start([turn], review, ToolGuard(at_most_100))
    assert (run.status, run.approvals.count(), rig.ran) == ("done", 0, [])
    assert rig.model.results()[0] == "Refused: The most is 100."
    assert rig.model.results()[1].startswith("Not run")


def paying(amount):
    return {"account": "007", "amount": amount}


@pytest.mark.parametrize("nested", [False, True])
def test_an_edit_that_the_guard_refuses_goes_back_to_the_reviewer(rig, review, nested):
    agent = rig.agent([calls(PAY)], review, ToolGuard(at_most_100))
    run = rig.drive(chain(("agent", agent), state=MessagesState) if nested else agent, HELLO)
    asked = run.item
    for amount in (900, 101):
        assert (say(run, "edit", paying(amount)).item, run.status) == (asked, "waiting")
        assert (run.item.error, run.item.amount) == ("pay: The most is 100.", "100")
    assert (rig.ran, len(rig.model.seen), run.item.backers) == ([], 1, [])
    assert (say(run, "edit", paying(90)).status, rig.ran) == ("done", [("007", 90)])
    assert "900" not in str([(m.content, getattr(m, "tool_calls", ())) for m in rig.model.seen[-1]])


def test_a_refused_edit_is_in_no_checkpoint_for_a_recovery_to_find(rig, review):
    limit = [100]
    guard = ToolGuard(lambda call: call["args"]["amount"] <= limit[0])
    run = say(rig.start([calls(PAY)], review, guard), "edit", paying(900))
    limit[0] = 1000
    Run.objects.update(status="queued", needs_probe=True)
    assert (run.work().status, rig.ran) == ("waiting", [])
    assert (run.decide("reject").status, rig.ran) == ("done", [])


def test_no_call_of_a_batch_runs_while_one_of_its_edits_is_refused(rig):
    review = HumanInTheLoopMiddleware({"pay": True})
    run = rig.start([calls(PAY, READ, PAY)], review, ToolGuard(at_most_100))
    assert (decide_each(run, "approve", ("edit", {"amount": 900})).status, rig.ran) == (
        "waiting",
        [],
    )
    decide_each(run, "reject", ("edit", {"amount": 9}))
    assert sorted(rig.ran, key=str) == [("007", 9), "a"]


@needs("interrupt_mode")
def test_a_call_that_is_answered_beside_a_refused_edit_runs_once(rig):
    review = reviewing({"pay": True}, "per_call")
    run = rig.start([calls(PAY, ("pay", paying(1)))], review, ToolGuard(at_most_100))
    first, second = sorted(run.asking, key=lambda each: each["args"]["amount"])
    run.decide("approve", to=first, work=False).decide("edit", paying(900), to=second)
    assert (run.asking, rig.ran) == ([second], [("007", 1)])
    assert (run.decide("approve").status, rig.ran) == ("done", [("007", 1), ("007", 100)])


def test_a_refusal_that_no_edit_caused_goes_to_the_model(rig, review):
    frozen = []
    run = rig.start([calls(PAY)], review, ToolGuard(lambda call: "Frozen." if frozen else None))
    frozen.append(True)
    assert (run.decide("approve").status, rig.ran) == ("done", [])
    assert rig.model.results() == ["Refused: Frozen."]


def test_a_check_can_ask_about_an_edit_itself(rig, review):
    guard = ToolGuard(lambda call: call["args"]["amount"] <= 100 or interrupt("So much?"))
    run = say(rig.start([calls(PAY)], review, guard), "edit", paying(900))
    assert (run.asking, run.decide("no").status, rig.ran) == (["So much?"], "done", [])


def test_a_guard_binds_no_other_agent_that_shares_the_review(rig, review):
    rig.agent([], review, ToolGuard(at_most_100))
    say(rig.start([calls(PAY)], review), "edit", paying(900))
    assert rig.ran == [("007", 900)]


def test_following_a_review_does_not_count_as_a_change_of_its_code(rig):
    class Own(HumanInTheLoopMiddleware):
        async def aafter_model(self, state, runtime):
            return self.after_model(state, runtime)

    agents = [rig.agent([], Own({"pay": True}), *more) for more in ([], [ToolGuard(at_most_100)])]
    plain, guarded = (fingerprint(agent, ["Own.after_model"]) for agent in agents)
    stock = rig.agent([], HumanInTheLoopMiddleware({"pay": True}))
    assert plain == guarded
    assert set(plain.values()) != set(fingerprint(stock, ["model"]).values())


def test_without_a_worker_the_model_gets_the_refusal_of_an_edit(rig):
    middleware = HumanInTheLoopMiddleware({"pay": True}), ToolGuard(at_most_100)
    agent = rig.agent([calls(PAY)], *middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": paying(900)}}
    for given in (HELLO, Command(resume={"decisions": [edit]})):
        asyncio.run(agent.ainvoke(given, config))
    assert (rig.ran, "The most is 100." in rig.model.results()[0]) == ([], True)


def test_the_form_comes_back_with_every_choice_of_the_refused_answer(rig, admin):
    review, client = HumanInTheLoopMiddleware({"pay": True}), signed_in(admin)
    run = rig.start([calls(PAY, PAY)], review, ToolGuard(at_most_100))
    decide_each(run, ("reject", "Paid before."), ("edit", {"account": "008", "amount": 900}))
    page = client.get(f"/inbox/{run.item.pk}")
    assert "pay: The most is 100." in words(page)
    assert page.text.count("sf-changed") == 2
    press(client, page, "Send these decisions", {"call-1-edit.amount": "90"})
    assert (run.work().status, rig.ran) == ("done", [("008", 90)])
    assert "Paid before." in rig.model.results()[0]


async def async_refusal(call, runtime):
    raise PermissionError(f"Not for {runtime.context['role']}.")


@pytest.mark.parametrize(
    ("check", "told"),
    [
        (async_refusal, "Not for guests."),
        (lambda call: False, "not allowed"),
        (lambda call: "", "not allowed"),
        (lambda call: call["nothing"], "could not be checked"),
    ],
)
def test_a_check_in_doubt_refuses(rig, check, told):
    rig.start([calls(PAY)], ToolGuard(check), context={"role": "guests"})
    assert rig.ran == []
    assert told in rig.model.results()[0]


def test_unsafe_agents_cannot_be_built(rig):
    review, peek = (
        HumanInTheLoopMiddleware({"pay": True}),
        before_model(lambda state, runtime: None),
    )
    with pytest.raises(ValueError, match="List ToolGuard after"):
        rig.agent([], ToolGuard(at_most_100), review)
    with pytest.raises(ValueError, match="List ReviewResults before"):
        rig.agent([], peek, ReviewResults(["read"]))
    with pytest.raises(ValueError, match="lacks: raed"):
        rig.agent([], ReviewResults(["raed"]))
    rig.tools[1].return_direct = True
    with pytest.raises(ValueError, match="return_direct"):
        rig.agent([], ReviewResults(["read"]))


def test_both_work_under_plain_sync_langgraph(rig):
    turns = [calls(("pay", {"account": "x", "amount": 101})), calls(READ)]
    middleware = ReviewResults(["read"]), ToolGuard(at_most_100)
    agent = rig.agent(turns, *middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    assert agent.invoke(HELLO, config)["__interrupt__"][0].value["result"] == "secret a"
    agent.invoke(Command(resume={"type": "edit", "content": "cleaned"}), config)
    assert (rig.ran, rig.model.results()[1]) == (["a"], "cleaned")


@pytest.mark.parametrize("mode", MODES)
@needs("`when`")
def test_a_call_that_was_asked_about_gets_its_answer_whatever_the_predicate_says(rig, mode):
    asking = [True]
    config = {"allowed_decisions": ["approve", "reject"], "when": lambda request: bool(asking)}
    review = reviewing({"pay": config}, mode)
    run = rig.start([calls(PAY), calls(("pay", {"account": "008", "amount": 1}))], review)
    asking.clear()
    # The second call is a new one, so there the predicate decides.
    assert (run.decide("reject").status, rig.ran) == ("done", [("008", 1)])


def test_middleware_with_only_sync_hooks_works(rig, review):
    seen = []

    @wrap_tool_call
    def around_tools(request, handler):
        seen.append(request.tool_call["name"])
        return handler(request)

    @wrap_model_call
    def around_model(request, handler):
        seen.append("model")
        return handler(request)

    run = rig.start([calls(PAY)], review, around_tools, around_model).decide("approve")
    assert (run.status, rig.ran, seen) == ("done", [("007", 100)], ["model", "pay", "model"])


def test_a_tool_may_ask_from_inside_sync_middleware(drive):
    @tool
    def confirm() -> str:
        """Confirm."""
        return interrupt("Sure?")

    model = Playback(turns=[calls(("confirm", {}))])
    passing = wrap_tool_call(lambda request, handler: handler(request), name="Passing")
    run = drive(create_agent(model, [confirm], middleware=[passing]), HELLO).answer("Quite")
    assert (run.status, model.results()) == ("done", ["Quite"])
