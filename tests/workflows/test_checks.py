import io

from django.core.management import call_command
from django.core.management.base import SystemCheckError
from langgraph.types import interrupt

from tests.driving import chain
from tests.support.processes import Port
from workflows.checks import graphs as checks

SWALLOWING = """\
from pathlib import Path
from langgraph.func import entrypoint
from langgraph.types import interrupt

Path("imported").touch()

@entrypoint()
def graph(input: dict):
    try:
        return interrupt("Pay?")
    except Exception:
        return True
"""


def asks(state):
    return {"log": [interrupt("Pay?")]}


def reworded(state):
    return {"log": [interrupt("Pay now?")]}


def report():
    try:
        call_command("check", tags=["runs"], stdout=io.StringIO())
    except SystemCheckError as error:
        return str(error)
    return ""


def test_runs_that_a_deploy_would_block_are_listed(drive, serve_graphs, monkeypatch):
    drive(chain(asks)).decide("yes")
    runs = [drive("under_test") for _ in range(5)]
    runs[0].decide("yes", work=False)
    assert report() == ""

    serve_graphs(under_test=chain(("asks", reworded)))
    calls, code_change = [], checks.code_change
    monkeypatch.setattr(checks, "code_change", lambda *a: calls.append(a) or code_change(*a))
    said = report()
    assert "under_test: (workflows.E002) The code on disk would block 5 unfinished runs" in said
    assert "and 2 more). The code of “asks” changed" in said
    assert sum(str(run.id) in said for run in runs) == 3
    assert len(calls) == 1
    assert runs[0].work().status == "blocked"


def test_a_change_to_another_node_blocks_nothing(drive, serve_graphs):
    run = drive(chain(asks))
    serve_graphs(under_test=chain(asks, reworded))
    assert report() == ""
    serve_graphs(under_test=chain(reworded))
    assert f"1 unfinished run ({run.id}). The run stopped at “asks”" in report()


def test_runs_of_a_workflow_that_is_gone_are_listed(drive, settings):
    run = drive(chain(asks))
    settings.HITL_GRAPHS = {"under_test": "no_such_module:graph"}
    assert f"({run.id}). The workflow could not be loaded." in report()
    settings.HITL_GRAPHS = {}
    assert f"({run.id}). The workflow is no longer served." in report()


def test_check_and_start_up_report_on_graphs_that_migrate_never_imports(make_desk):
    desk = make_desk(migrated=False)
    (desk.directory / "pay.py").write_text(SWALLOWING)
    desk.config({"pay": "./pay.py:graph", "lost": "./lost.py:graph", "ask": "./pay.py:graph"})
    warning = "pay.py:10: (workflows.W001) Line 11 catches this pause"

    result = desk.hitl("check")
    assert result.returncode == 1
    assert warning in result.stderr
    assert "(workflows.E001) Workflow “lost” could not be loaded." in result.stderr
    assert "(workflows.W004) Your “ask” is not served" in result.stderr
    assert "3 issues" in result.stderr
    assert not (desk.data_dir / "hitl.sqlite3").exists()

    (desk.directory / "imported").unlink()
    desk.hitl("migrate", check=True)
    assert not (desk.directory / "imported").exists()

    log = desk.serve().log_file.read_text()
    assert warning in log
    assert "Workflow “lost” could not be loaded." in log
    assert "Your “ask” is not served" in log


def test_check_says_when_postgresql_cannot_be_reached(make_desk, request):
    port = Port()
    request.addfinalizer(port.release)
    url = f"postgresql://desk:not-to-be-shown@127.0.0.1:{port.number}/desk"
    result = make_desk(postgres=None, migrated=False).hitl("check", env={"HITL_DATABASE_URL": url})
    assert result.returncode == 1
    assert "Cannot reach PostgreSQL, so no waiting run was checked" in result.stderr
    assert "not-to-be-shown" not in result.stderr
    assert "Traceback" not in result.stderr
