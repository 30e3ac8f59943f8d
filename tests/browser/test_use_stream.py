"""A page on another origin, with LangChain's own `useStream`, chats through a review."""

import functools
import http.server
import shutil
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import CHAT_PORT
from tests.browser.steps import decide, open_item
from tests.support.processes import find_program

pytestmark = pytest.mark.usefixtures("on_one_database")

PAGE = '<!doctype html><link rel="icon" href="data:,"><body><script src="chat.js"></script>'


@pytest.fixture(scope="module")
def chat_app(require, tmp_path_factory):
    with require():
        npm = find_program(["npm"], "Install Node.js.")
    folder = tmp_path_factory.mktemp("chat")
    shutil.copytree(Path(__file__).with_name("use_stream"), folder, dirs_exist_ok=True)
    run = functools.partial(subprocess.run, cwd=folder, check=True, timeout=600)
    run([npm, "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"])
    run(
        [
            "node_modules/.bin/esbuild",
            "chat.jsx",
            "--bundle",
            "--jsx=automatic",
            "--outfile=chat.js",
        ]
    )
    (folder / "index.html").write_text(PAGE)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", CHAT_PORT.number), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


@pytest.fixture
def open_chat(chat_app, site, new_page):
    def open_chat(host="127.0.0.1", errors=(), **query):
        query |= {"desk": f"{site.url}/langgraph", "token": site.accounts["shop"].token}
        page = new_page(fresh=True, expected_errors=errors)
        page.goto(f"http://{host}:{CHAT_PORT.number}/?{urlencode(query)}")
        return page

    return open_chat


def say(page, text):
    expect(page.locator("form")).to_have_attribute("aria-busy", "false")
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("way", ["joining", "header"])
def test_a_chat_goes_on_after_a_reviewer_decides_in_the_inbox(open_chat, visit, way):
    chat, said = open_chat(way=way), ["Hello", "You asked: Hello"]
    say(chat, "Hello")
    expect(chat.get_by_role("listitem")).to_have_text(said)
    say(chat, "A refund")
    expect(chat.get_by_role("status")).to_have_text("Waiting: Refund the order?")
    reopened = open_chat(thread=chat.locator("form").get_attribute("data-thread"))
    expect(reopened.get_by_role("status")).to_have_text("Waiting: Refund the order?")

    inbox = visit("first")
    open_item(inbox, "Refund the order?")
    decide(inbox, "Approve")
    said += ["A refund", "You asked: A refund", "The refund is on its way"]
    for page in (chat, reopened):
        expect(page.get_by_role("listitem")).to_have_text(said)
        expect(page.get_by_role("status")).to_have_count(0)
    assert "The refund is" in chat.evaluate("[...drafts]")
    say(chat, "Thanks")
    expect(chat.get_by_role("listitem")).to_have_text([*said, "Thanks", "You asked: Thanks"])
    expect(chat.get_by_role("alert")).to_have_count(0)


def test_an_origin_that_is_not_listed_is_kept_out(open_chat):
    page = open_chat("localhost", ["CORS policy", "ERR_FAILED", "Failed to fetch"])
    with page.expect_console_message(lambda message: "CORS policy" in message.text):
        say(page, "Hello")
