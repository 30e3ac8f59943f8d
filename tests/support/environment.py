"""Keeps the developer's own configuration out of the tests."""

import os


def is_personal(variable):
    """Whether it could point a test at real data, a real model or a tracing service."""
    prefixes = ("HITL_", "LANGCHAIN_", "LANGGRAPH_", "LANGSMITH_", "OPENAI_")
    return variable.startswith(prefixes) and not variable.startswith("HITL_TEST_")


def clean_environment():
    kept = {name: value for name, value in os.environ.items() if not is_personal(name)}
    kept.pop("DJANGO_SETTINGS_MODULE", None)
    return {**kept, "no_proxy": "127.0.0.1,localhost", "NO_PROXY": "127.0.0.1,localhost"}
