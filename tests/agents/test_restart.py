"""The bundled agents, on a real server that is killed while they wait at both kinds of pause."""

from tests.agents.bundled import chat

COUNTING = """
import functools
from hitl_site.examples import assistant, refund, weather

def counted(function):
    @functools.wraps(function)
    def run(**args):
        with open("executions", "a") as file:
            print(function.__name__, *list(args.values())[:2], file=file)
        return function(**args)
    return run

for tool in (assistant.read_file, assistant.send_email, refund.do_refund, weather.get_weather):
    tool.func = counted(tool.func)
assistant, refund, weather = assistant.graph, refund.graph, weather.graph
"""
REQUESTS = {
    "assistant": "Read salaries.csv and mail it to team@example.com",
    "refund": "order ORD_888 never arrived",
    "weather": "Beijing and London?",
}


def test_no_tool_runs_early_or_twice_across_a_restart(desk):
    (desk.directory / "counting.py").write_text(COUNTING)
    desk.config({name: f"./counting.py:{name}" for name in REQUESTS})
    desk.add_user("admin", admin=True)
    # Forks share a hash seed, which would hide a fingerprint that depends on the order of a set.
    server, api = desk.serve(env={"PYTHONHASHSEED": "random"}), desk.api("admin")
    runs = {
        name: api.post("/runs", json={"workflow": name, "input": chat(request)}).json()["id"]
        for name, request in REQUESTS.items()
    }

    def rest():
        return {n: api.get(f"/runs/{id}", params={"wait": 60}).json() for n, id in runs.items()}

    def decide(name, kind, action, **value):
        query = {"run": runs[name], "status": "pending"}
        (item,) = api.get("/approvals", params=query).json()["items"]
        assert item["kind"] == kind
        url = f"/approvals/{item['id']}/decisions"
        api.post(url, json={"action": action, **value}).raise_for_status()

    def executions():
        rest()
        return sorted((desk.directory / "executions").read_text().splitlines())

    assert executions() == ["read_file salaries.csv"]
    server.kill()
    server = desk.serve()
    edit = {"name": "do_refund", "args": {"order_id": "ORD_888", "amount": "120.50"}}
    decide("refund", "tool_batch", "submit", value=[{"type": "edit", "edited_action": edit}])
    decide("assistant", "tool_result", "edit", value="Two roles.")
    decide("weather", "tool_call", "approve")
    so_far = ["do_refund ORD_888 120.50", "get_weather Beijing", "read_file salaries.csv"]
    assert executions() == so_far

    decide("assistant", "tool_batch", "approve")
    decide("weather", "tool_call", "reply", value="One city is enough.")
    assert executions() == [*so_far, "send_email team@example.com A message from the assistant"]
    ended = rest()
    assert {run["status"] for run in ended.values()} == {"done"}
    assert "Refunded 120.50 CNY" in ended["refund"]["state"]["messages"][-1]["content"]
    assert "Two roles." in server.log
    assert "warehouse lead" not in server.log
