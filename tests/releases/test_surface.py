"""A program written against a release keeps working: its names, commands and routes all stay."""

import re

import pytest

from approvals.models import Approval
from tests.releases import running
from tests.releases.surface import FOLDER, broken, facts
from workflows.models import Run


def test_no_release_loses_a_name_or_gains_a_demand():
    releases = {re.match(r"\d+\.\d+\.\d+", file.name)[0] for file in FOLDER.glob("*.surface.txt")}
    assert releases
    now = [*facts(), *running.facts()]
    for release in releases:
        files = FOLDER.glob(f"{release}.*surface.txt")
        recorded = [fact for file in files for fact in file.read_text().splitlines()]
        assert broken(recorded, now) == [], release


@pytest.mark.parametrize(
    ("added", "removed", "breaks"),
    [
        (None, "python approvals.ask.ask takes details at 1", True),
        (None, "command hitl serve --no-worker", True),
        (
            None,
            "command hitl serve --port defaults to 8000",
            True,
        ),
        (None, "example gate is hitl_site.examples.gate:graph", True),
        (None, "api GET /api/v1/runs/{run_id} 200 .status = blocked", True),
        ("api POST /api/v1/runs body.key must be given", None, True),
        ("command hitl prune --chats must be given", None, True),
        ("api POST /api/v1/new body.key must be given", None, False),
        ("command hitl serve --new", "api POST /api/v1/runs body.input must be given", False),
    ],
)
def test_what_counts_as_a_break(added, removed, breaks):
    recorded = facts()
    assert removed in [None, *recorded]
    now = [fact for fact in [*recorded, added] if fact and fact != removed]
    assert bool(broken(recorded, now)) == breaks


@pytest.mark.parametrize(("route", "model"), [("runs", Run), ("approvals", Approval)])
def test_the_schema_gives_each_object_its_own_statuses(route, model):
    for place in ("?status", "200 .items[].status"):
        start = f"api GET /api/v1/{route} {place} = "
        listed = {fact.removeprefix(start) for fact in facts() if fact.startswith(start)}
        assert listed == set(model.Status.values)
