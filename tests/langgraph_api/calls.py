"""Short ways to use the SDK against the desk."""

import httpx
import pytest

from tests.support import eventually


def refused(status, words, call, *args, **options):
    def whole():
        result = call(*args, **options)
        return list(result) if hasattr(result, "__next__") else result

    with pytest.raises(httpx.HTTPStatusError) as caught:
        whole()
    response = caught.value.response
    assert (response.status_code, words in response.json()["detail"]) == (status, True), (
        response.text
    )


def paused(site, graph="gate", input=None, who="shop"):
    thread = site.sdk(who).threads.create()["thread_id"]
    site.sdk(who).runs.wait(thread, graph, input=input or {"n": 1})
    assert site.sdk(who).threads.get(thread)["status"] == "interrupted"
    return thread


def items_of(site, thread, status=None):
    query = {"run": thread} | ({"status": status} if status else {})
    return site.api("admin").get("/approvals", params=query).json()["items"]


def decide(site, thread, action="approve", who="reviewer", **body):
    """As the inbox does."""
    [item] = eventually(lambda: items_of(site, thread, "pending"))
    url = f"/approvals/{item['id']}/decisions"
    site.api(who).post(url, json={"action": action, **body}).raise_for_status()


def at_rest(site, thread):
    return site.api("admin").get(f"/runs/{thread}?wait=60").json()


def let_go(site, thread):
    """Ends the first step of the graph `slow`."""
    site.sdk("admin").store.put_item(["go"], thread, {})


def until_run_done(stream):
    for event in stream:
        if event.event == "metadata" and event.data.get("status") == "run_done":
            return
        yield event
