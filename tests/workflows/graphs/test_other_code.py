"""Graphs whose own code meets the desk's: by its packages' names, or as a second Django project."""

import pytest
from django.apps import apps

from tests.driving import chain
from tests.releases.scene import Api
from workflows.graphs.langgraph_json import read_project

GRAPH = """
from langgraph.func import entrypoint, task
from langgraph.types import interrupt
from workflows import db
from workflows.lib.money import VAT
from workflows.runs import Parcel
from approvals.inbox import TRAY
from approvals.ask import ask

@task
def pack():
    return Parcel(VAT)

@entrypoint()
def graph(input: dict):
    parcel = pack().result()
    answer = ask("Send it?", {"weight": parcel.weight})
    return [type(parcel).__module__, parcel.weight, db.NAME, TRAY, answer.approved]
"""
OWN_FILES = {
    "workflows/flow.py": GRAPH,
    "workflows/runs.py": "import dataclasses\n@dataclasses.dataclass\nclass Parcel: weight: int",
    "workflows/db.py": "NAME = 'their db'",
    "workflows/lib/money.py": "VAT = 19",
    "workflows/imports.py": "from workflows.flow import graph",
    "approvals/inbox.py": "TRAY = 'their inbox'",
}
PLAIN = """
from langgraph.func import entrypoint

@entrypoint()
def graph(input: dict):
    from django.apps import apps
    return apps.get_model("shop", "Order").objects.count()
"""
SET_UP = """
import os, django
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mysite.settings")
django.setup()
"""
MODELS = "from django.db import models\nclass Order(models.Model): pass"


def write(desk, files):
    for name, text in files.items():
        (desk.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (desk.directory / name).write_text(text)


def test_a_projects_own_modules_keep_the_names_that_ours_have_taken_since_0_1_0(desk):
    write(desk, OWN_FILES)
    desk.config({"by_file": "./workflows/imports.py:graph", "by_name": "workflows.imports:graph"})
    desk.add_user("admin", admin=True)
    server, api = desk.serve(), Api(desk.api("admin"))
    for name in ("by_file", "by_name"):
        assert api.start(name, name)["status"] == "waiting"
    server.restart()  # The checkpoint's class is found again by its name.
    for name in ("by_file", "by_name"):
        api.decide(name, "approve")
        assert api.run(name)["state"] == ["workflows.runs", 19, "their db", "their inbox", True]
    assert desk.hitl("check", check=True).stderr == ""
    assert "Traceback" not in server.log


@pytest.mark.parametrize(
    ("start", "check"),
    [
        (SET_UP + "from shop.models import Order", "workflows.E001"),
        ("from shop.models import Order", "workflows.E001"),
        ("from django.conf import settings; settings.configure()", "workflows.E001"),
        (SET_UP, "workflows.W005"),
    ],
    ids=["set up, with models", "models", "configure", "set up alone"],
)
def test_a_graph_of_another_django_project_is_pointed_to_embedding(desk, start, check):
    write(desk, {"flow.py": start + PLAIN, "shop/models.py": MODELS})
    desk.config({"flow": "./flow.py:graph"})
    said = desk.hitl("check").stderr
    assert check in said
    assert "docs/embedding.md" in said


def test_so_is_one_that_asks_for_its_models_only_as_it_runs(drive, settings, tmp_path):
    (tmp_path / "langgraph.json").write_text('{"graphs": {}}')
    settings.HITL_PROJECT = read_project(tmp_path / "langgraph.json")
    assert "docs/embedding.md" in drive(chain(("count", lambda s: apps.get_model("shop.A")))).error
    assert "embedding" not in drive(chain(("count", lambda state: 1 / 0))).error
