"""The real `hitl` command."""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest
from django.utils import timezone

from hitl_site import cli
from hitl_site.examples.samples import ORDERS, past_orders
from tests.support.processes import Port
from workflows.lib.redaction import redact

DEMO = """
from hitl_site.server.migrate import prepare_database
from hitl_site.demo import prepare_demo
from workflows.models import Run
prepare_database(migrate_postgres=True)
print(prepare_demo(), Run.objects.count())
"""


def one_message(result):
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    (message,) = result.stderr.splitlines()
    return message


def test_help_and_version_need_no_installation(make_desk):
    desk = make_desk(postgres=None, migrated=False)
    assert desk.hitl().stdout == desk.hitl("--help").stdout == cli.overview() + "\n"
    assert desk.hitl("--version").stdout == f"hitl {version('hitl-desk')}\n"
    assert not desk.data_dir.exists()


def test_first_commands_make_the_database_beside_the_users_own_workflows_folder(make_desk):
    desk = make_desk(postgres=None, migrated=False, env={"PYTHONPATH": "."})
    (desk.directory / "workflows").mkdir()
    (desk.directory / "workflows" / "__init__.py").write_text("raise SystemExit('shadowed')")
    desk.hitl("adduser", "boss", "--admin", "--password-stdin", input="long enough", check=True)
    result = desk.hitl("token", "boss")
    assert (result.stdout[:5], len(result.stdout.split()), result.stderr) == ("hitl_", 1, "")


def test_a_mistake_is_one_plain_message(desk):
    assert one_message(desk.hitl("token", "nobody")).startswith("There is no account")
    assert one_message(desk.hitl("start", "ask", "--input={")).startswith("This is not valid JSON")
    assert "HITL_URL" in one_message(desk.hitl("token", "a", env={"HITL_URL": "ftp://a:b@c"}))
    (desk.directory / "langgraph.json").write_text("{")
    assert one_message(desk.hitl("serve")).startswith("langgraph.json is not valid JSON")


def test_a_command_in_the_wrong_folder_says_that_it_found_no_project(desk):
    said = one_message(desk.hitl("start", "mine", "--input", "{}", check=False))
    assert "no workflow named “mine”" in said
    assert "no langgraph.json here" in said


def test_an_unreachable_database_is_reported_without_its_password(make_desk):
    port = Port()
    url = f"postgresql://desk:hunter2@127.0.0.1:{port.number}/desk"
    result = make_desk(postgres=None, migrated=False).hitl(
        "migrate", env={"HITL_DATABASE_URL": url}
    )
    port.release()
    assert one_message(result).startswith("Cannot use the database")
    assert "refused" in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize("url", ["redis://:hunter2@h", "x://a:b@hunter2/c@h", "?password=hunter2"])
def test_passwords_are_taken_out_of_messages(url):
    message = redact(f"Cannot use {url} today.")
    assert "hunter2" not in message
    assert message.endswith(" today.")


def test_another_distribution_with_our_package_name_stops_the_command(make_desk):
    desk = make_desk(postgres=None, migrated=False, env={"PYTHONPATH": "."})
    (info := desk.directory / "other_flows-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other-flows\nVersion: 1.0\n")
    (info / "RECORD").write_text("workflows/__init__.py,,\n")
    assert one_message(desk.hitl("check")).startswith("other-flows also installs")


def test_ctrl_c_leaves_no_traceback(monkeypatch, capsys):
    def interrupted(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(cli, "run", interrupted)
    monkeypatch.setattr(sys, "argv", ["hitl", "adduser", "lead"])
    with pytest.raises(SystemExit, match="130"):
        cli.main()
    assert capsys.readouterr().err == "Interrupted.\n"


def test_processes_that_start_together_make_the_tables_and_the_demo_once(make_desk):
    desk = make_desk(migrated=False)
    desk.config({"order_risk": "hitl_site.examples.order_risk:graph"})
    if desk.postgres:
        assert "Run `hitl migrate`" in one_message(desk.hitl("token", "admin"))
    with ThreadPoolExecutor() as threads:
        first, second = threads.map(desk.python, [DEMO, DEMO])
    assert first == second
    assert first.endswith(f" {len(ORDERS) + len(past_orders(timezone.now()))}\n")


def test_a_command_that_loads_no_graph_does_not_import_langgraph(desk):
    desk.add_user("admin", admin=True)
    done = desk.hitl("token", "admin", env={"PYTHONPROFILEIMPORTTIME": 1}, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "approvals.audit.trail" in imported
    assert not imported & {"langgraph", "langchain_core", "httpx", "twisted", "approvals.views"}
