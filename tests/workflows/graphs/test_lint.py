"""In each sample, a line that must be warned about ends with its rule."""

import re
import runpy
from textwrap import dedent, indent

import pytest

from workflows.graphs import registry
from workflows.graphs.lint.rules import lint

HEAD = """
import contextlib, functools, random
import langgraph.types as types
from contextlib import suppress as quietly
from langchain_core.tools import tool
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import RetryPolicy, interrupt, interrupt as pause
from approvals.ask import aask, ask

STEPS = ["a", "b"]

def one(action, **options):
    return StateGraph(dict).add_node("n", action, **options).add_edge(START, "n").compile()

def helper(state):
    return interrupt("in helper")

def harmless(state):
    return state

@task
def asking_task():
    return interrupt("in task")

child, quiet_child = one(helper), one(harmless)
"""


@pytest.fixture
def check(tmp_path):
    def compare(code):
        file = tmp_path / "sample.py"
        file.write_text(source := HEAD + dedent(code))
        marks = enumerate((re.search(r"# (W\d+)$", line) for line in source.splitlines()), 1)
        expected = [(str(file), line, f"workflows.{mark[1]}") for line, mark in marks if mark]
        made = runpy.run_path(str(file))
        graph = made.get("graph") or made["one"](made["node"])
        assert [(each.file, each.line, each.rule) for each in lint(graph)] == expected

    return compare


def node(body):
    return "async def node(state):\n" + indent(body, "    ") + "\n"


@pytest.mark.parametrize(
    "call",
    [
        "interrupt(1)  # W001",
        "pause(1)  # W001",
        "types.interrupt(1)  # W001",
        "from langgraph.types import interrupt as late; late(1)  # W001",
        "alias = interrupt; alias(1)  # W001",
        "ask('t', {})  # W001",
        "await aask('t', {})  # W001",
        "helper(state)  # W001",
        "child.invoke(state)  # W001",
        "await child.ainvoke(state)  # W001",
        "asking_task().result()  # W001",
        "future = asking_task()",
        "harmless(state)",
        "quiet_child.invoke(state)",
        "state.interrupt()",
        "interrupt = print; interrupt(1)",
        "later = lambda: interrupt(1)",
    ],
)
def test_a_pause_is_seen_under_any_name(check, call):
    check(node(f"try:\n    {call}\nexcept Exception:\n    pass"))


@pytest.mark.parametrize(
    ("handlers", "swallows"),
    [
        ("except: pass", True),
        ("except BaseException: return {}", True),
        ("except (ValueError, Exception): pass", True),
        ("except GraphInterrupt: pass", True),
        ("except Exception as e: raise RuntimeError from e", True),
        ("except Exception:\n    if state: raise", True),
        ("except Exception:\n    if state: return {}\n    raise", True),
        ("except Exception as e:\n    if isinstance(e, KeyError): raise", True),
        ("except ValueError: raise\nexcept Exception: pass", True),
        ("finally: return {}", True),
        ("except ValueError: pass", False),
        ("except Exception: print(); raise", False),
        ("except Exception as e: raise e", False),
        ("except GraphInterrupt: raise\nexcept Exception: pass", False),
        ("except (KeyError, GraphBubbleUp): raise\nexcept: pass", False),
        ("except Exception as e:\n    if isinstance(e, GraphInterrupt): raise", False),
        (
            "except Exception as e:\n    if not isinstance(e, GraphBubbleUp): return\n    raise",
            False,
        ),
        ("except Exception as e:\n    if isinstance(e, KeyError): return\n    raise", False),
        ("finally: print()", False),
    ],
)
def test_only_a_handler_that_keeps_the_pause_is_warned_about(check, handlers, swallows):
    check(node(f"try:\n    interrupt(1){'  # W001' * swallows}\n{handlers}"))


BODIES = [
    "with contextlib.suppress(Exception):\n    interrupt(1)  # W001",
    "with quietly(KeyError, BaseException):\n    interrupt(1)  # W001",
    "with quietly(KeyError):\n    interrupt(1)",
    "try: print()\nexcept Exception: interrupt(1)",
    "try: print()\nexcept Exception: pass\nelse: interrupt(1)",
    "future = asking_task()\nwith quietly(Exception):\n    future.result()  # W001",
    "def inner(): interrupt(1)\nwith quietly(Exception):\n    inner()  # W001",
    "if state['a']:\n    interrupt(1)  # W002\ninterrupt(2)",
    "if random.random() < 0.5:\n    helper(state)  # W002\nreturn {'a': interrupt(2)}",
    "if state['a']:\n    interrupt(1)  # W002\nif state['b']:\n    interrupt(2)",
    "if state['a'] > 1:\n    interrupt(1)  # W002\nif state['a'] > 5:\n    interrupt(2)",
    "a = interrupt(1) if state['a'] else 0  # W002\ninterrupt(2)",
    "a = state['a'] or interrupt(1)  # W002\ninterrupt(2)",
    "for each in state['a']:\n    interrupt(each)  # W002\ninterrupt(2)",
    "match state['a']:\n    case 1: interrupt(1)  # W002\ninterrupt(2)",
    "try: print()\nexcept KeyError: interrupt(1)  # W002\ninterrupt(2)",
    "big = False\nif state['a']: big = True\nif big: interrupt(1)  # W002\ninterrupt(2)",
    "a = interrupt(1)\nif a and state['b']:\n    interrupt(2)  # W002\ninterrupt(3)",
    "interrupt(1)\ninterrupt(2)",
    "interrupt(1)\nif state['a']:\n    interrupt(2)",
    "if state['a']:\n    interrupt(1)\n    interrupt(2)",
    "if state['a']: interrupt(1)\nelse: interrupt(2)",
    "if state['a']: interrupt(1)\nelif state['b']: interrupt(2)\nelse: interrupt(3)\ninterrupt(4)",
    "if state['a']: interrupt(1)\nif not state['a']: interrupt(2)",
    "if state['a'] == 1: interrupt(1)\nif state['a'] == 2: interrupt(2)",
    "match state['a']:\n    case 1: interrupt(1)\n    case 2: interrupt(2)",
    "if state['a']:\n    return interrupt(1)\ninterrupt(2)",
    "if state['a']:\n    if state['b']: interrupt(1)\n    return\ninterrupt(2)",
    "if state['a']:\n    if state['b']: return interrupt(1)\ninterrupt(2)",
    "if state['a']: return\ninterrupt(1)\ninterrupt(2)",
    "while True:\n    if interrupt(1) in state['a']: break\ninterrupt(2)",
    "a = interrupt(1)\nwhile a not in state['a']:\n    a = interrupt(2)\ninterrupt(3)",
    "for _ in range(3):\n    if interrupt(1): break\ninterrupt(2)",
    "for step in STEPS: interrupt(step)\ninterrupt(2)",
    "a = interrupt(state)\nb = a.lower()\nif harmless(b) == 'x': interrupt(2)\ninterrupt(3)",
    "if (await aask('t', state)).approved: interrupt(2)\ninterrupt(3)",
    "if not interrupt(1): interrupt(2)\ninterrupt(3)",
]


@pytest.mark.parametrize("body", BODIES)
def test_a_nodes_body(check, body):
    check(node(body))


PROGRAMS = {
    "a decorator that swallows": """
        def safely(function):
            @functools.wraps(function)
            def wrapper(state):
                with quietly(Exception):
                    return function(state)  # W001
            return wrapper
        node = safely(helper)
    """,
    "a method": """
        class Node:
            def confirm(self):
                return interrupt(1)
            def __call__(self, state):
                with quietly(Exception):
                    self.confirm()  # W001
        node = Node()
    """,
    "a tool in a subgraph": """
        @tool(description="Pays.")
        def pay():
            with quietly(Exception):
                interrupt(1)  # W001
        node = one(ToolNode([pay]))
    """,
    "recursion": """
        def node(state):
            with quietly(Exception):
                return node(state)
    """,
    "a subgraph on a thread of its own": """
        def node(state, config):
            child.invoke(state, {"configurable": config["configurable"] | {"thread_id": "a"}})
            quiet_child.invoke(state, {"configurable": {"thread_id": "a"}})
            child.invoke(state, config={"configurable": {"thread_id": "a"}})  # W010
    """,
    "a retry around a subgraph": """
        def inner(state):
            interrupt(1)  # W003
        graph = one(one(inner), retry_policy=RetryPolicy())
    """,
    "a retry around an invoked subgraph": """
        def node(state):
            child.invoke(state)  # W003
        graph = one(node, retry_policy=RetryPolicy())
    """,
    "a retry around ask, in a subgraph": """
        def inner(state):
            ask("t", {})  # W003
        node = one(inner, retry_policy=RetryPolicy())
    """,
    "a retry around a task": """
        @entrypoint(retry_policy=RetryPolicy())
        def graph(state):
            asking_task().result()  # W003
    """,
    "a retry around a plain interrupt": "graph = one(helper, retry_policy=RetryPolicy())",
    "a retry around a quiet subgraph": "graph = one(quiet_child, retry_policy=RetryPolicy())",
    "a retry inside a subgraph": "node = one(helper, retry_policy=RetryPolicy())",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_whole_program(check, name):
    check(PROGRAMS[name])


def test_the_bundled_workflows_load_and_give_no_warning():
    assert registry.failures() == {}
    assert "notify_once" in registry.workflows()
    assert [found for each in registry.workflows().values() for found in lint(each.graph)] == []
