"""`hitl check` and `hitl serve --reload`, in a project of a developer's own."""

import httpx

from tests.support import eventually

GRAPH = """
import os
from typing import TypedDict

from langgraph.errors import NodeInterrupt
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class State(TypedDict, total=False):
    said: object

def door(state):
    return {"said": interrupt(f"Open {os.environ.get('DOOR')}?") == "yes"}

def slot(state):
    return {"said": interrupt({"question": "When?", "choices": state["said"]})}

def weigh(state):
    raise NodeInterrupt("Too heavy")

builder = StateGraph(State).add_sequence([door, slot, weigh]).add_edge(START, "door")
graph = builder.compile(interrupt_after=["door"])
"""


def project(desk):
    (desk.directory / "bay.py").write_text(GRAPH)
    (desk.directory / ".env").write_text("DOOR=A")
    desk.config({"bay": "./bay.py:graph"}, env=".env")


def test_check_lists_each_question_with_its_form(desk):
    project(desk)
    assert desk.hitl("check", check=True).stdout.splitlines()[:10] == [
        "bay:",
        "  door (bay.py:13)",
        "    from_code: yes, no",
        "  slot (bay.py:16)",
        "    open: reply (string), yes → true, no → false, submit (JSON)",
        "    Its payload is made at run time, and may give it another form.",
        "  after door",
        "    breakpoint: continue, edit, reject",
        "  weigh",
        "    NodeInterrupt: edit, continue, reject",
    ]
    desk.python(
        "from approvals.models import NodeForm\n"
        "answers = [{'name': 'am', 'label': 'Morning', 'value': 9}]\n"
        "NodeForm.objects.create("
        "name='slots', workflow='bay', node='slot', definition={'answers': answers})"
    )
    assert "    form “slots”: am → 9" in desk.hitl("check").stdout.splitlines()


def test_reload_follows_the_code_and_the_env_file_and_outlives_a_mistake(desk):
    project(desk)
    desk.add_user("admin", admin=True)
    server, api = desk.serve("--reload"), desk.api("admin")

    def asks(title):
        try:
            run = api.post("/runs", json={"workflow": "bay", "input": {}}).json()
            api.get(f"/runs/{run['id']}?wait=5")
            return api.get(f"/approvals?run={run['id']}").json()["items"][0]["title"] == title
        except (httpx.TransportError, LookupError):
            return False

    eventually(lambda: asks("Open A?"))
    (desk.directory / "langgraph.json").write_text("{")
    eventually(lambda: "is not valid JSON" in server.log)
    project(desk)
    (desk.directory / ".env").write_text("DOOR=B")
    eventually(lambda: asks("Open B?"))
    (desk.directory / "bay.py").write_text(GRAPH.replace("Open", "Shut"))
    eventually(lambda: asks("Shut B?"))
    server.stop()
    assert not server.ready()


def test_reload_needs_a_project(desk):
    result = desk.hitl("serve", "--reload", "--port=0")
    assert (result.returncode, "no project to watch" in result.stderr) == (1, True)
