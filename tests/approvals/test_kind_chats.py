"""Starting a chat, giving it its next message, and the start page's further fields."""

from typing import Annotated

import pytest
from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from pydantic import BaseModel

from tests.driving import chain
from tests.html_forms import find_form
from tests.pages import ORDER, press, signed_in, words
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


def test_a_chat_starts_from_a_message_box_and_its_other_required_fields(serve_graphs, client, work):
    serve_graphs(echo=chain(echo, state=Chat))
    page = client.get("/start/echo")
    assert "Mood" not in words(page)
    assert press(client, page, "Start run", {"value.shop": "7"}).status_code == 422
    press(client, page, "Start run", {"value.messages": "Hello\nthere", "value.shop": "7"})
    expected = {"messages": [{"role": "user", "content": "Hello\nthere"}], "shop": 7}
    assert Run.objects.get().input == expected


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
    expected = {"order_id": "A", "amount": "5", "buyer": "007"}
    assert Run.objects.get().input == expected
