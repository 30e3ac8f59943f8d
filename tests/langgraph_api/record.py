"""Runs the scenarios against `langgraph dev`, and rewrites recorded.json with what they saw."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from langgraph_sdk import get_sync_client

from benchmarks.speed import peers
from tests.langgraph_api import graphs
from tests.langgraph_api.scenarios import GRAPHS, SCENARIOS, comparable

RECORDED = Path(__file__).with_name("recorded.json")
ENTRIES = {name: f"{graphs.__file__}:{name}" for name in GRAPHS}


def results(own, decider):
    """Each scenario's future. They mostly wait, so they run side by side."""
    with ThreadPoolExecutor(4) as pool:
        return {name: pool.submit(each, own, decider) for name, each in SCENARIOS.items()}


def main():
    python = peers.python_with(peers.HOME, "peers")
    with peers.langgraph_dev(python, {"dependencies": ["."], "graphs": ENTRIES}) as server:
        client = get_sync_client(url=server.url, api_key=None)
        seen = {name: comparable(each.result()) for name, each in results(client, client).items()}
        seen["server"] = client.http.get("/info")["version"]
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in seen.items())
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
