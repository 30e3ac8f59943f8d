"""The commands and code in the README and the API's pages, run as they are written."""

import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import MissingProgram, eventually
from tests.support.environment import clean_environment

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


@pytest.fixture(scope="module")
def served(module_desk, require):
    with require():
        if missing := [name for name in ("bash", "curl", "jq") if not shutil.which(name)]:
            raise MissingProgram(f"Install {' and '.join(missing)}.")
    (module_desk.directory / "refund.py").write_text(blocks("README.md", "python")[0])
    config = re.search(r"echo '(.*)' > langgraph.json", (ROOT / "README.md").read_text())[1]
    order_risk = '"order_risk": "hitl_site.examples.order_risk:graph", "refund":'
    (module_desk.directory / "langgraph.json").write_text(config.replace('"refund":', order_risk))
    module_desk.add_users({"reviewer": ["Reviewers"]}, admins=["admin"])
    module_desk.serve()
    return module_desk


def shell(desk, script, **variables):
    env = clean_environment() | {name: str(value) for name, value in desk.env.items()} | variables
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", script]
    options = {"capture_output": True, "text": True, "timeout": 180}
    done = subprocess.run(command, cwd=desk.directory, env=env, **options)
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout


def pending(api, workflow):
    query = {"workflow": workflow, "status": "pending"}
    return eventually(lambda: api.get("/approvals", params=query).json()["items"])[0]


def test_the_readmes_graph_asks_and_takes_its_answer(served):
    api = served.api("admin")
    run = api.post("/runs", json={"workflow": "refund", "input": {"amount": 5}}).json()["id"]
    item = pending(api, "refund")
    assert (item["kind"], item["title"]) == ("gate", "Refund?")
    api.post(f"/approvals/{item['id']}/decisions", json={"action": "approve"})
    assert api.get(f"/runs/{run}?wait=30").json()["state"] == {"amount": 5, "approved": True}


def test_a_program_in_any_language_gets_a_decision(served):
    # The first block is the page's opening, and the rest are "A decision from any language".
    script, api = "".join(blocks("docs/api.md", "sh")[1:]), served.api("reviewer")
    with ThreadPoolExecutor(1) as thread:
        program = thread.submit(
            shell, served, script, DESK=served.url, AGENT_PASSWORD="long enough"
        )
        edit = {"action": "edit", "value": {"amount": 250}}
        api.post(f"/approvals/{pending(api, 'ask')['id']}/decisions", json=edit)
        assert program.result().endswith("Refunding 250, approved by reviewer\n")


def test_a_langgraph_client_waits_for_a_reviewer(served):
    script = blocks("docs/langgraph-api.md", "python")[0].replace(
        "http://127.0.0.1:8000", served.url
    )
    (served.directory / "client.py").write_text(script)
    api, token = served.api("reviewer"), served.accounts["admin"].token
    with ThreadPoolExecutor(1) as thread:
        program = thread.submit(shell, served, "python client.py", TOKEN=token)
        api.post(f"/approvals/{pending(api, 'refund')['id']}/decisions", json={"action": "approve"})
        assert program.result() == "Refund?\n{'amount': 5, 'approved': True}\n"


def test_the_api_pages_opening_commands(served):
    script = blocks("docs/api.md", "sh")[0].replace("http://127.0.0.1:8000", served.url)
    assert '"result":"Order ORD-9 was rejected: Over budget"' in shell(served, script).replace(
        '": "', '":"'
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_file_that_a_page_names_is_there(page):
    ours = r"`((?:workflows|approvals|hitl_site|templates|tests|scripts)/[a-z_/.]+)`"
    assert [name for name in re.findall(ours, page.read_text()) if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_between_pages_leads_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
