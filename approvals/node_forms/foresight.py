"""The questions that a workflow's source shows, each with the form that it would get."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from approvals.inbox.given_forms import form_for
from approvals.models import NodeForm
from approvals.questions import Action, Asked, kind_of, read
from approvals.questions.kinds.form import actions_of
from approvals.questions.kinds.schema import SCHEMA
from approvals.questions.options import LISTS
from workflows.graphs.answers.payloads import GAP
from workflows.graphs.answers.questions import Found, questions_in
from workflows.graphs.structure import subgraphs
from workflows.graphs.user_code import reached_from, short_place
from workflows.graphs.workflow import Workflow
from workflows.langgraph_internals import (
    calls_a_remote_graph,
    children,
    may_stop_itself,
    reviewed_tools,
    runnable_of,
)
from workflows.lib import strict_json
from workflows.lib.values import column_text, jsonable

# Keys of a payload that decide its form, besides those that list options.
SHAPING = ("questions", "steps", "type", "tool_call", "action_request", "action_requests")
UNSEEN = "Its payload is made at run time, and may give it another form."


@dataclass(frozen=True)
class Foreseen:
    node: str
    # A file and a line, where it is in the user's code.
    place: str
    kind: str
    answers: str
    note: str = ""


def foresee(workflow: Workflow, forms: Sequence[NodeForm]) -> Iterator[Foreseen]:
    """`forms` are the workflow's own."""
    yield from (_question(found, forms) for found in questions_in(workflow.graph))
    for above, graph in [((), workflow.graph), *subgraphs(workflow.graph)]:
        stops = {"before": graph.interrupt_before_nodes, "after": graph.interrupt_after_nodes}
        for side, nodes in stops.items():
            for node in ["every node"] if nodes == "*" else nodes:
                name = " › ".join((*above, node))
                yield Foreseen(f"{side} {name}", "", "breakpoint", "continue, edit, reject")
        for node, code in graph.nodes.items():
            name = " › ".join((*above, node))
            if calls_a_remote_graph(code):
                yield Foreseen(name, "", "remote graph", "by the payloads that it sends")
            elif not children(code) and any(map(may_stop_itself, reached_from(runnable_of(code)))):
                yield Foreseen(name, "", "NodeInterrupt", "edit, continue, reject")
        for node, tool, allowed in reviewed_tools(graph):
            yield Foreseen(" › ".join((*above, node, tool)), "", "tool call", ", ".join(allowed))


def _question(found: Found, forms: Sequence[NodeForm]) -> Foreseen:
    node = " › ".join((*found.path, *filter(None, [found.tool])))
    place = short_place(found.file, found.line)
    if found.is_ask:
        return Foreseen(node, place, "ask", "approve, reject, and edit if anything is editable")
    question = read(Asked(found.sketch, node=found.path[-1], expects=found.expects))
    kind = SCHEMA.name if found.has_schema else question.kind
    if form := form_for(forms, found.path[-1], kind):
        return Foreseen(node, place, f"form “{form}”", _listed(actions_of(form.definition)))
    if found.has_schema:
        return Foreseen(node, place, kind, "the fields of its response_schema")
    is_unseen = _may_shape_it(found.sketch)
    advice = "An admin can define its answers, under Forms." * kind_of(kind).is_unrecognised
    return Foreseen(node, place, kind, _listed(question.actions), UNSEEN if is_unseen else advice)


def _may_shape_it(sketch: Any) -> bool:
    if isinstance(sketch, dict):
        return any(GAP in str(sketch[key]) for key in (*LISTS, *SHAPING) if key in sketch)
    return any(map(_may_shape_it, sketch)) if isinstance(sketch, list) else sketch == GAP


def _listed(actions: Sequence[Action]) -> str:
    return ", ".join(map(_worded, actions))


def _worded(action: Action) -> str:
    if action.schema is not None:
        fields = ", ".join(action.schema.get("properties", {}))
        return f"{action.name} ({fields or action.schema.get('type', 'JSON')})"
    sent = column_text(strict_json.dumps(jsonable(action.answer())), 60)
    return action.name if sent == f'"{action.name}"' else f"{action.name} → {sent}"
