import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from hitl_site.examples import weather
from tests.agents.bundled import chat, last_words, results
from tests.agents.scripts import calls


def city(run):
    assert run.item.kind == "tool_call"
    return run.asking[0]["tool_call"]["args"]["city"]


@pytest.mark.parametrize(("greeting", "reply"), [("hi!", "Hello!"), ("你好", "你好！")])
def test_a_greeting_needs_no_review(drive, ran, greeting, reply):
    run = drive("weather", chat(greeting))
    assert last_words(run).startswith(reply)
    assert (run.approvals.count(), ran) == (0, [])


@pytest.mark.parametrize(
    ("answer", "looked_up", "said"),
    [
        (["approve"], ["Beijing"], "Beijing: sunny"),
        (["edit", {"city": "London"}], ["London"], "London: overcast"),
        (["edit", {"city": "Atlantis"}], ["Atlantis"], "There is no forecast for Atlantis."),
        (["reply", "Not today"], [], "A reviewer declined get_weather, so it did not run."),
    ],
)
def test_only_the_approved_city_is_looked_up(drive, ran, answer, looked_up, said):
    run = drive("weather", chat("What is the weather in Beijing?"))
    assert (city(run), ran) == ("Beijing", [])
    assert last_words(run.decide(*answer)).startswith(said)
    assert ran == [f"get_weather {each}" for each in looked_up]


def test_every_call_is_reviewed_and_so_is_the_one_after_feedback(drive, ran):
    run, asked = drive("weather", chat("北京、上海和伦敦的天气")), []
    for answer in (["approve"], ["reply", "改查深圳"], ["edit", {"city": "旧金山"}], ["approve"]):
        asked.append(city(run))
        run.decide(*answer)
    assert asked == ["北京", "上海", "伦敦", "深圳"]
    assert ran == ["get_weather 北京", "get_weather 旧金山", "get_weather 深圳"]
    assert (run.status, len(results(run))) == ("done", 4)


def test_a_call_that_cannot_run_goes_back_to_the_model(play, ran):
    run = play(
        weather, calls(("get_tides", {}), ("get_weather", {"properties": {"city": "Leeds"}}))
    )
    assert [each[:8] for each in results(run)] == ["Refused:"] * 2
    assert (run.status, run.approvals.count(), ran) == ("done", 0, [])


def test_words_stream_one_by_one_and_the_tool_reports_its_progress(ran):
    graph, config = weather.graph(), {"configurable": {"thread_id": "1"}}
    graph.checkpointer = InMemorySaver()
    streamed = graph.stream(chat("London?"), config, stream_mode="messages")
    assert [chunk.text for chunk, _ in streamed][:3] == ["I ", "will ", "look "]
    resume = Command(resume={"action": "continue"})
    assert list(graph.stream(resume, config, stream_mode="custom")) == ["Looking up London"]


def test_a_model_that_repeats_a_refused_call_is_stopped(play, ran):
    run = play(weather, *[calls(("get_tides", {}))] * 100)
    assert (run.status, ran) == ("failed", [])
    assert "Recursion limit of 60" in run.error
