"""What `approvals.testing` does once Django is set up. It calls the product's own services."""

import os
import sys
from types import ModuleType
from typing import Any
from uuid import UUID

from approvals import services
from approvals.models import Approval
from approvals.questions import NOTHING
from approvals.testing.snapshots import Question, Snapshot
from approvals.users import accounts
from workflows import conf as engine_conf
from workflows.engine.serve import work_until_idle
from workflows.errors import Invalid
from workflows.graphs import registry
from workflows.graphs.langgraph_json import find_project
from workflows.graphs.loading import LoadError
from workflows.graphs.user_paths import use_paths
from workflows.graphs.workflow import Workflow
from workflows.models import Run
from workflows.runs.control import continue_run, retry_run
from workflows.runs.start import start_run


def start(source: Any, input: Any, context: Any, config: Any) -> Snapshot:
    try:
        workflow = _named(source) if isinstance(source, str) else _given(source)
    except LoadError as error:
        raise Invalid(f"The workflow could not be loaded. {error}") from error
    with registry.serving(workflow):
        run, _ = start_run(workflow.name, input, context=context, config=config)
    return _work(run.pk, workflow)


def decide(
    run: Snapshot, question: Question, action: str, value: Any, by: str, comment: str
) -> Snapshot:
    user, _ = accounts.everyone().get_or_create(
        {"is_superuser": True}, **{accounts.name_field(): by}
    )
    given = NOTHING if value is ... else value
    if not Approval.objects.filter(pk=question.id, run=run.id).exists():
        raise Invalid("That question belongs to another run.")
    with registry.serving(run.workflow):
        services.decide(question.id, user, action, given, comment=comment, version=question.version)
    return _work(run.id, run.workflow)


def send(run: Snapshot, message: str) -> Snapshot:
    with registry.serving(run.workflow):
        continue_run(run.id, {"messages": [{"role": "user", "content": message}]})
    return _work(run.id, run.workflow)


def retry(run: Snapshot) -> Snapshot:
    with registry.serving(run.workflow):
        retry_run(run.id)
    return _work(run.id, run.workflow)


def _named(name: str) -> Workflow:
    if name in engine_conf.GRAPHS.value:
        return registry.get(name)
    if (project := find_project()) is None:
        raise Invalid(
            f"There is no langgraph.json here to look up “{name}” in. Run the tests from its "
            "folder, name it in HITL_CONFIG, or pass the graph itself."
        )
    if name not in project.graphs:
        known = ", ".join(project.graphs) or "—"
        raise Invalid(f"There is no workflow named “{name}”. Choose from: {known}.")
    # The graph gets the variables that it would be served with. Ours stay unset.
    for variable, value in project.env.items():
        if not variable.startswith("HITL_"):
            os.environ.setdefault(variable, value)
    use_paths(project.paths)
    return Workflow.load(name, project.graphs[name], project)


def _given(graph: Any) -> Workflow:
    """Load a graph object as `hitl serve` would, so that a test refuses the same graphs."""
    module = ModuleType("under_test")
    vars(module)["graph"] = graph
    sys.modules[module.__name__] = module
    try:
        return Workflow.load("graph", f"{module.__name__}:graph", None)
    finally:
        del sys.modules[module.__name__]


def _work(run_id: UUID, workflow: Workflow) -> Snapshot:
    with registry.serving(workflow):
        work_until_idle()
    run = Run.objects.get(pk=run_id)
    items = Approval.objects.filter(run=run).pending().select_related("pause").order_by("pause_id")
    questions = [
        Question(
            kind=item.kind,
            title=item.title,
            node=item.node,
            payload=item.pause.payload,
            actions=[action.name for action in item.question.actions],
            error=item.error or None,
            id=item.pk,
            version=item.version,
        )
        for item in items
    ]
    return Snapshot(run.pk, workflow, run.status, run.state, run.error, run.traceback, questions)
