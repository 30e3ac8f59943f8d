"""`approvals.testing`, here with Django set up, and in a user's own pytest process."""

import asyncio
import json
import re
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from approvals.testing import Refused, start
from tests.driving import chain
from tests.support.environment import clean_environment
from tests.support.processes import Port
from workflows.graphs import registry

PAGE = Path(__file__).parents[2] / "docs" / "your-own-graph.md"
MORE_TESTS = """
import asyncio, os
from approvals.testing import start

def test_first_use_is_inside_an_event_loop():
    async def test():
        return start("refunds", {"order_id": "1"}).decide("reject").state["result"]
    before = os.environ["HITL_DATA_DIR"]
    assert asyncio.run(test()) == "refused"
    assert (os.environ["HITL_DATA_DIR"], os.environ["SHOP"]) == (before, "leeds")
    assert "HITL_DATABASE_URL" not in os.environ
"""


def python(folder, *args, **env):
    return subprocess.run(
        [sys.executable, "-B", *args],
        cwd=folder,
        env={**clean_environment(), **env},
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_the_manuals_samples_pass_in_a_plain_project_and_touch_nothing(tmp_path, request):
    page = PAGE.read_text()
    samples = re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL)
    assert len(samples) == page.count("```python")
    for name, code in [*samples, ("test_0_more.py", MORE_TESTS)]:
        (tmp_path / name).write_text(code)
    config = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "langgraph.json").write_text(json.dumps({**config, "env": ".env"}))
    port = Port()
    request.addfinalizer(port.release)
    url = f"postgresql://127.0.0.1:{port.number}/live"
    (tmp_path / ".env").write_text(f"HITL_DATABASE_URL={url}\nSHOP=leeds\n")
    before = sorted(tmp_path.rglob("*"))

    result = python(
        tmp_path,
        *("-m", "pytest", "-p", "no:cacheprovider"),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        HITL_DATA_DIR=str(tmp_path / "live"),
    )
    assert "3 passed" in result.stdout, result.stdout + result.stderr
    assert sorted(tmp_path.rglob("*")) == before


def test_it_refuses_a_django_that_is_set_up_on_the_real_database(tmp_path):
    code = "import django; django.setup(); from approvals.testing import start; start('ask')"
    result = python(tmp_path, "-c", code, DJANGO_SETTINGS_MODULE="hitl_site.settings")
    assert "only writes to a test database" in result.stderr
    assert not list(tmp_path.rglob("*.sqlite3"))


@pytest.mark.usefixtures("transactional_db")
class TestWithDjangoSetUp:
    def test_python_values_are_sent_as_their_json(self):
        details = {"amount": Decimal("1.10"), "due": date(2030, 1, 31)}
        run = start("ask", {"title": "Pay?", "details": details, "editable": ("amount",)})
        run.decide("edit", {"amount": Decimal("0.50")})
        assert run.state["details"] == {"amount": "0.50", "due": "2030-01-31"}
        chat = chain(("listen", lambda state: None), state=MessagesState)
        said = start(chat, {"messages": [("user", "one"), HumanMessage("two")]}).state["messages"]
        assert [each["content"] for each in said] == ["one", "two"]

    @pytest.mark.parametrize(
        "value", [object(), float("nan"), "\ud800"], ids=["object", "nan", "text"]
    )
    def test_a_refusal_points_at_the_tests_own_line(self, value):
        with pytest.raises(Refused, match=r"details\.it") as refusal:
            start("ask", {"title": "Pay?", "details": {"it": value}})
        assert [entry.path for entry in refusal.traceback.filter(refusal)] == [Path(__file__)]

    def test_a_rejection_says_who_and_why_inside_an_event_loop(self):
        async def test():
            run = start("ask", {"title": "Pay?", "details": {"amount": 1}})
            asked = run.question
            assert (asked.kind, asked.title, asked.actions) == (
                "ask",
                "Pay?",
                ["approve", "reject"],
            )
            assert asked.payload["details"] == {"amount": 1}
            return run.decide("reject", "Too much", by="finance").state

        state = asyncio.run(test())
        assert state["approved"] is False
        assert (state["comment"], state["decided_by"]) == ("Too much", "finance")

    def test_parallel_questions_are_chosen_by_node_title_or_object(self):
        run = start("parallel_signoffs")
        with pytest.raises(AssertionError, match=r"(?s)found 3.*legal asks 'Does legal sign off"):
            run.decide("approve")
        with pytest.raises(AssertionError, match="'sales', and found 0"):
            run.decide("approve", question="sales")
        with pytest.raises(Refused, match="another run"):
            run.decide("approve", question=start("gate").question)
        run.decide("reject", question="finance").decide("approve", question="Does legal sign off?")
        run.decide("approve", question=run.questions[0])
        assert run.state["signoffs"] == {"legal": True, "finance": False, "security": True}

    def test_a_failed_run_explains_itself_and_can_be_retried(self):
        faults = [OSError("The bank is down")]

        def pay(state):
            answer = interrupt("Pay?")
            if faults:
                raise faults.pop()
            return {"log": [answer]}

        run = start(chain(pay)).decide("submit", None)
        assert (run.status, "The bank is down" in run.error) == ("failed", True)
        with pytest.raises(AssertionError, match=r"(?s)found 0.*failed.*The bank is down"):
            run.decide("yes")
        assert (run.retry().status, run.error, run.state) == ("done", None, {"log": [None]})
        assert "graph" not in registry.workflows()

    def test_a_chat_takes_its_next_message(self):
        def echo(state):
            return {"messages": [("ai", state["messages"][-1].content.upper())]}

        first = {"messages": [{"role": "user", "content": "one"}]}
        run = start(chain(echo, state=MessagesState), first).send("two")
        assert [each["content"] for each in run.state["messages"]] == ["one", "ONE", "two", "TWO"]

    def test_what_the_inbox_would_refuse_is_refused(self):
        with pytest.raises(Refused, match="Choose from: approve, reject"):
            start("gate").decide("yes")
        with pytest.raises(Refused, match="amount"):
            start("order_risk", {"order_id": "1"})
        with pytest.raises(Refused, match="must be a compiled graph"):
            start(42)
        with pytest.raises(Refused, match="no langgraph"):
            start("nothing")
