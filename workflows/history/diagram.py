"""A graph's outline, marked with the path that one run took through it."""

from collections import defaultdict
from itertools import groupby, pairwise
from typing import Any

from langgraph.constants import END, START

from workflows.graphs import registry
from workflows.graphs.outline import Shape
from workflows.langgraph_internals import NodePath
from workflows.models import Pause, Run, Step

MOST_STEPS = 3000
EMPTY: Shape = {"nodes": {}, "edges": []}

# A step's checkpoint, its node and its status.
Visit = tuple[str, str, str]


def picture_of(run: Run) -> dict[str, Any]:
    """Nodes and edges that the run took are added where the outline lacks them."""
    served = registry.workflows().get(run.workflow)
    shape = run.outline.shape if run.outline else served.outline if served else EMPTY
    latest = run.steps.order_by("-started_at").values_list("path", "checkpoint_id", "status")
    levels: dict[NodePath, list[Visit]] = defaultdict(list)
    for path, checkpoint_id, status in reversed(latest[:MOST_STEPS]):
        levels[tuple(path[:-1])].append((checkpoint_id, path[-1], status))
    # A fork's own approval belongs to no node.
    pauses = run.pauses.live().exclude(interrupt_id=Pause.FORK)
    paths = pauses.values_list("path", flat=True) if run.status == Run.Status.WAITING else []
    waiting = {tuple(path[: depth + 1]) for path in paths for depth in range(len(path))}
    return _marked(shape, (), levels, waiting, finished=run.status == Run.Status.DONE)


def _marked(
    shape: Shape,
    above: NodePath,
    levels: dict[NodePath, list[Visit]],
    waiting: set[NodePath],
    *,
    finished: bool,
) -> dict[str, Any]:
    visits = levels.get(above, [])
    statuses = {node: status for _, node, status in visits}
    nodes = []
    for name, inner in (shape["nodes"] | {n: shape["nodes"].get(n) for n in statuses}).items():
        path = (*above, name)
        done = sum(node == name and status == Step.Status.DONE for _, node, status in visits)
        status = "waiting" if path in waiting else statuses.get(name, "")
        inside = None
        if inner or path in levels:
            inside = _marked(inner or EMPTY, path, levels, waiting, finished=bool(done))
        nodes.append(
            {"name": name, "key": "|".join(path), "status": status, "runs": done, "inside": inside}
        )

    groups = [{node for _, node, _ in group} for _, group in groupby(visits, lambda v: v[0])]
    # At a breakpoint, the run has chosen its next node but not started it.
    groups += filter(None, [{p[-1] for p in waiting if p[:-1] == above and p[-1] not in statuses}])
    route = [{START}, *groups, *([{END}] if finished else [])] if groups else []
    left = {START, *(node for _, node, status in visits if status == Step.Status.DONE)}
    return {"nodes": nodes, "edges": _edges(shape, route, left)}


def _edges(shape: Shape, route: list[set[str]], left: set[str]) -> list[dict[str, Any]]:
    known = {(source, target): chosen for source, target, chosen in shape["edges"]}
    reached = set[str]().union(*route)
    taken = {
        (a, b) for (a, b), chosen in known.items() if not chosen and a in left and b in reached
    }
    # With no outline, these are the @tasks of a node: they follow each other by no edge.
    for sources, targets in pairwise(route) if shape["nodes"] or len(route) > 3 else ():
        for target in targets:
            steps = {(source, target) for source in sources & left}
            explained = any(edge[1] == target for edge in taken) or (START, target) in known
            taken |= steps & known.keys() or (set() if explained else steps)
    return [
        {"from": a, "to": b, "conditional": known.get((a, b), True), "taken": (a, b) in taken}
        for a, b in [*known, *sorted(taken - known.keys())]
    ]
