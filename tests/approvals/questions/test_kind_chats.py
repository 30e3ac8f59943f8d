"""Starting a chat, giving it its next message, and the start page's further fields."""

import re
from typing import Annotated

import pytest
from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from pydantic import BaseModel

from approvals.display.transcripts import MOST_TURNS
from approvals.templatetags.hitl_text import transcript
from tests.agents.scripts import HELLO
from tests.agents.test_middleware import say
from tests.driving import chain
from tests.html_forms import find_form
from tests.kinds import ARGS, billing, paying_agent
from tests.pages import ORDER, press, signed_in, words
from tests.versions import MODES, needs
from workflows.langgraph_internals import EDIT_NOTICE
from workflows.models import Run


class Chat(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]
    shop: int
    mood: str = "calm"


def echo(state):
    return {"messages": [("ai", f"Shop {state.shop} heard **{state.messages[-1].content}**")]}


@pytest.fixture
def client(requester):
    return signed_in(requester)


@pytest.fixture
def chat(drive, requester):
    opening = {"messages": [{"role": "user", "content": "one"}], "shop": 7}
    return drive(chain(echo, state=Chat), opening, requester=requester)


def test_a_chat_starts_from_a_message_box_and_its_other_fields(serve_graphs, client, work):
    serve_graphs(echo=chain(echo, state=Chat))
    page = client.get("/start/echo")
    assert find_form(page, id="start-run")["value.mood"].value == "calm"
    assert press(client, page, "Start run", {"value.shop": "7"}).status_code == 422
    press(client, page, "Start run", {"value.messages": "Hello\nthere", "value.shop": "7"})
    expected = {"messages": [{"role": "user", "content": "Hello\nthere"}], "shop": 7}
    assert Run.objects.get().input == expected | {"mood": "calm"}


def test_a_finished_chat_takes_its_next_message_once(chat, client):
    page = client.get(f"/runs/{chat.id}")
    assert "User one Model Shop 7 heard one" in words(page)
    assert "additional_kwargs" not in page.text
    assert "User two" in words(press(client, page, "Send", {"message": "two"}))
    for _ in ("while it is queued", "once it is done"):
        again = press(client, page, "Send", {"message": "two"})
        assert again.status_code == 409
        assert find_form(again, id="next-message")["message"].value == "two"
        chat.work()
    said = [each["content"] for each in chat.state["messages"]]
    assert said == ["one", "Shop 7 heard **one**", "two", "Shop 7 heard **two**"]


def test_only_its_owner_continues_a_chat_and_only_with_words(chat, client, auditor):
    assert press(client, client.get(f"/runs/{chat.id}"), "Send").status_code == 422
    other = signed_in(auditor)
    assert "next-message" not in other.get(f"/runs/{chat.id}").text
    sent = other.post(f"/runs/{chat.id}/message", {"message": "two", "turn": chat.turn})
    assert (sent.status_code, chat.status) == (403, "done")


def test_a_finished_order_takes_no_message(drive, client, requester):
    run = drive("order_risk", ORDER, requester=requester).decide("reject", "No")
    assert "next-message" not in client.get(f"/runs/{run.id}").text
    sent = client.post(f"/runs/{run.id}/message", {"message": "approve", "turn": run.turn})
    assert (sent.status_code, run.status) == (409, "done")


def test_an_order_takes_further_fields_that_cannot_replace_its_own(client):
    page = client.get("/start/order_risk")
    assert "1000000000000000" not in words(page).replace(",", "")
    page = press(client, page, "Add an item", {"value.order_id": "A", "value.amount": "5"})
    assert not Run.objects.exists()
    page = press(client, page, "Start run", {"further.0.name": "amount", "further.0.value": "007"})
    assert "Another field has this name." in words(page)
    press(client, page, "Start run", {"further.0.name": "buyer"})
    expected = {"order_id": "A", "amount": "5", "currency": "CNY", "buyer": "007"}
    assert Run.objects.get().input == expected


def typed_into(page):
    controls = find_form(page, id="start-run").controls
    names = [each.name for each in controls if each.type not in ("hidden", "submit")]
    return [name for name in names if not name.startswith("settings.")]


@pytest.mark.parametrize("name", ["refund", "assistant", "weather"])
def test_a_plain_chat_or_agent_starts_from_one_message(client, name):
    page = client.get(f"/start/{name}")
    assert typed_into(page) == ["value.messages", "key"]
    assert "This field is required." in words(press(client, page, "Start run"))


def test_a_graph_that_also_has_messages_starts_from_its_other_fields(serve_graphs, client):
    serve_graphs(billing=billing)
    page = client.get("/start/billing")
    assert typed_into(page) == ["value.messages", "value.invoice", "key"]
    assert "Write a message, or fill in another field." in words(press(client, page, "Start run"))
    press(client, page, "Start run", {"value.invoice": "N-4"})
    assert Run.objects.get().input == {"invoice": "N-4"}


def test_a_chat_that_is_done_has_the_forms_that_its_next_turn_may_need(chat, client, admin):
    for reader, expected in [(client, {"cancel"}), (signed_in(admin), {"cancel", "retry"})]:
        page = reader.get(f"/runs/{chat.id}").text
        waiting = {need for need, tag in needs_in(page) if "is-off" in tag}
        assert waiting - {"ask-again"} == expected


def needs_in(page):
    return [(tag[1], tag[0]) for tag in re.finditer(r'<[^<]*data-needs="([^"]+)"[^>]*>', page)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (["edit", {"account": "房东", "amount": 5}], "this call to: Account 房东 Amount 5 paid"),
        (["reject"], "A reviewer rejected this call, so it did not run."),
        (["reject", "太多了"], "so it did not run. 太多了"),
        (["reply", "By hand"], "A reviewer supplied this result: By hand"),
    ],
    ids=["edit", "reject", "reason", "reply"],
)
@needs("such words for the model")
def test_a_requester_reads_of_a_review_in_words_for_people(
    drive, requester, client, mode, answer, told
):
    run = say(drive(paying_agent(mode, ARGS, ran=[]), HELLO, requester=requester), *answer)
    shown = words(client.get(f"/runs/{run.id}"))
    assert told in shown
    assert not re.search(r"\\u[0-9a-f]{4}|Do not re|User rejected|[Hh]itl.edited", shown), shown


def test_notes_for_the_model_are_reworded_in_every_shape_and_hide_nothing_else():
    ran = ' Executed instead: pay with arguments {"to": "\\u623f"}.\n\nTool response:'
    call = {"function": {"name": "pay", "arguments": '{"to": "\\u4e1c"}'}}
    results = [
        [{"type": "text", "text": EDIT_NOTICE + ran}, {"type": "text", "text": "in blocks"}],
        f"Our own note.{ran}\npaid",
        "Executed instead: nothing with arguments {broken",
    ]
    messages = [{"role": "assistant", "content": "", "tool_calls": [call]}]
    messages += [{"role": "tool", "content": each} for each in results]
    for later in (0, MOST_TURNS - 1):
        padded = messages + [{"role": "user", "content": "more"}] * later
        shown = words(transcript(padded))
        assert all(each in shown for each in ("房", "in blocks", "Our own note. paid", "{broken"))
        assert "u623f" not in shown
        assert later or "To 东" in shown
