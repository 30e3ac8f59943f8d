"""The desk gives each scenario what `langgraph dev` gave it."""

import json

import pytest

from tests.langgraph_api.record import RECORDED, results
from tests.langgraph_api.scenarios import SCENARIOS, comparable


@pytest.fixture(scope="module")
def seen(site):
    return results(site.sdk("admin"), site.sdk("reviewer"))


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_same_result(seen, name):
    assert comparable(seen[name].result()) == json.loads(RECORDED.read_text())[name]
