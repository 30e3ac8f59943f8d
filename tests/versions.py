"""What the oldest LangGraph and LangChain lack. `scripts/test --oldest` runs on those."""

import inspect

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware

from workflows.langgraph_internals import HAS_RESPONSE_SCHEMAS

HAS_MODES = "interrupt_mode" in inspect.signature(HumanInTheLoopMiddleware).parameters
MODES = ["batched", "per_call"] if HAS_MODES else ["batched"]
IS_OLD = not (HAS_MODES and HAS_RESPONSE_SCHEMAS)


def needs(what):
    return pytest.mark.skipif(IS_OLD, reason=f"Older versions have no {what}.")


def reviewing(tools, mode):
    return HumanInTheLoopMiddleware(tools, **({"interrupt_mode": mode} if HAS_MODES else {}))
