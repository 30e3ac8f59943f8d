"""All that we rely on in LangGraph and LangChain beyond what they document. It needs no Django.

tests/workflows/test_langgraph_internals.py has a test for each assumption. A private name that has
gone fails on import. An assumption that a safety check rests on is also checked where it is used,
and raises `BrokenAssumption`, so that no such check can pass for want of something to look at.
"""

import copy
import functools
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langgraph._internal import _constants
from langgraph._internal._typing import MISSING
from langgraph.channels.base import BaseChannel
from langgraph.checkpoint.base import WRITES_IDX_MAP, BaseCheckpointSaver, CheckpointMetadata
from langgraph.checkpoint.base.id import uuid6
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.event_hooks import SerdeEvent, register_serde_event_listener
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.serde.types import _DeltaSnapshot
from langgraph.config import get_config
from langgraph.constants import START
from langgraph.func import _TaskFunction, task
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.pregel._loop import PregelLoop
from langgraph.pregel._read import PregelNode

Graph = Pregel[Any, Any, Any, Any]
Node = PregelNode
NodePath = tuple[str, ...]


class BrokenAssumption(RuntimeError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"This version of LangGraph or LangChain has changed {what}, so HITL Desk cannot keep "
            "decisions safe. Install the versions in its constraints.txt."
        )


# Graphs and nodes

# The attributes in which runnables, tools, tasks, partials and decorators keep what they call.
WRAPPED = ("func", "afunc", "coroutine", "bound", "steps", "__wrapped__")
# A channel that starts so makes the node whose name follows run next.
TRIGGER = "branch:to:"
# Channels that start so are LangGraph's own, and no fields of the state.
OWN_CHANNELS = ("__", "branch:", "join:")


def runnable_of(node: Node) -> Any:
    return node.bound


def tools_of(node: Node) -> dict[str, BaseTool]:
    return node.bound.tools_by_name if isinstance(node.bound, ToolNode) else {}


def children(node: Node) -> list[Graph]:
    return [child for child in node.subgraphs if isinstance(child, Pregel)]


def is_task(thing: Any) -> bool:
    """Whether it is a function under `@task`."""
    return type(thing) is _TaskFunction


def builder_of(graph: Graph) -> Any:
    """None for an `@entrypoint` or a hand-made Pregel, which have no state schema to check by."""
    return graph.builder if isinstance(graph, CompiledStateGraph) else None


def entrypoint_function(graph: Graph) -> Any:
    (node,) = graph.nodes.values()
    return runnable_of(node).func or runnable_of(node).afunc


def emptied(channel: BaseChannel[Any, Any, Any]) -> BaseChannel[Any, Any, Any]:
    """The channel as it is before anything is written to it."""
    return channel.from_checkpoint(MISSING)


def with_checkpointer(graph: Graph, saver: BaseCheckpointSaver[Any]) -> Graph:
    # `Pregel.copy` would drop the graph's list of the types that strict mode allows.
    twin = copy.copy(graph)
    twin.checkpointer = saver
    return twin


def require_known_layout(graph: Graph) -> None:
    """The checks of a deploy need to find each node's function, and the channel that starts it."""
    _require_findable_functions()
    names = set(graph.nodes) - {START} if builder_of(graph) else set()
    if any(TRIGGER + name not in graph.channels for name in names):
        raise BrokenAssumption("how a checkpoint names the next node")


@functools.cache
def _require_findable_functions() -> None:
    def sample(state: Any) -> None:
        pass

    built = StateGraph(dict).add_node(sample).add_edge(START, "sample").compile()  # type: ignore[type-var]
    for wrapper in (runnable_of(built.nodes["sample"]), task(sample)):
        if not any(vars(wrapper).get(name) is sample for name in WRAPPED):
            raise BrokenAssumption("where a node keeps its function")


class _NothingToWaitFor:
    def result(self) -> None:
        return None

    def __await__(self) -> Generator[Any, None, None]:
        yield from ()


def allow_subgraphs_without_checkpoints() -> None:
    """Patch LangGraph, which under sync durability crashes in a subgraph that saves nothing."""
    PregelLoop._put_checkpoint_fut = _NothingToWaitFor()  # type: ignore[assignment]


# Tasks and namespaces

SEPARATOR, BEFORE_ID = _constants.NS_SEP, _constants.NS_END


class TaskInfo(NamedTuple):
    id: str
    name: str
    # Its own, which ends in its name and id.
    namespace: str
    # Where it stands in the run. Unlike the id, this stays the same when a step is taken anew.
    place: str
    # Whether it is a `@task` that a node called, and no node itself.
    is_call: bool


def levels_of(namespace: str) -> list[tuple[str, str]]:
    """The name and task id of each level in a namespace such as "review:<id>|1|ask:<id>".

    A level without an id is a subgraph that keeps its state, or counts the calls of a subgraph.
    """
    parts = (part.partition(BEFORE_ID) for part in namespace.split(SEPARATOR))
    return [(name, task_id) for name, _, task_id in parts]


def path_of(namespace: str, *, without: Sequence[str] = ()) -> NodePath:
    """The node names in a namespace, other than those of the tasks `without`."""
    named = (name for name, task_id in levels_of(namespace) if task_id not in without)
    return tuple(name for name in named if name and not name.isdigit())


def running_levels() -> list[tuple[str, str]]:
    """The levels around the calling code. Raises `RuntimeError` or `KeyError` outside a graph."""
    return levels_of(get_config()["configurable"]["checkpoint_ns"])


def task_in(metadata: Mapping[str, Any] | None) -> TaskInfo | None:
    """The task in which a callback with this metadata was made."""
    if not metadata or "langgraph_node" not in metadata:
        return None
    namespace, path = metadata["langgraph_checkpoint_ns"], metadata["langgraph_path"]
    name, task_id = metadata["langgraph_node"], levels_of(namespace)[-1][1]
    if not task_id or (path[0] != _constants.PULL and not isinstance(path[-1], bool)):
        raise BrokenAssumption("how a task is named")
    return TaskInfo(
        task_id, name, namespace, f"{metadata['langgraph_step']}:{path}", path[-1] is True
    )


def hear_every_call(handler: ContextVar[Any], *, inheritable: bool) -> None:
    """Have LangChain call the callback handler in this variable, anywhere in the process."""
    register_configure_hook(handler, inheritable=inheritable)


@functools.cache
def require_heard(handler: BaseCallbackHandler) -> None:
    """Raise `BrokenAssumption` unless LangChain calls a handler given to `hear_every_call`."""
    if handler not in CallbackManager.configure().handlers:
        raise BrokenAssumption("how callbacks are registered")


# Writes and checkpoints

ERROR, INTERRUPT, RESUME = _constants.ERROR, _constants.INTERRUPT, _constants.RESUME
# Written beside an error that the node's own error handler will deal with.
HANDLED = _constants.ERROR_SOURCE_NODE
# What a task writes besides its output.
CONTROL = {ERROR, INTERRUPT, RESUME, HANDLED}
DELTA_COUNTERS = "counters_since_delta_snapshot"


def position_of(channel: str, index: int) -> int:
    """A write's place among those of its task. Errors, interrupts and answers have fixed ones."""
    return WRITES_IDX_MAP.get(channel, index)


def answers_in(writes: Sequence[tuple[str, Any]]) -> list[Any]:
    """The answers that a task has taken so far, in order. Its last such write lists them all."""
    answers = dict(writes).get(RESUME, [])
    if not isinstance(answers, list):
        raise BrokenAssumption("how a task's answers are stored")
    return answers


def delta_channels(metadata: Mapping[str, Any]) -> list[str]:
    """The DeltaChannels that must be read from a checkpoint's ancestors, unless it holds them."""
    if DELTA_COUNTERS not in CheckpointMetadata.__annotations__:
        raise BrokenAssumption("how a checkpoint names its DeltaChannels")
    return list(metadata.get(DELTA_COUNTERS, {}))


def parents_of(metadata: Mapping[str, Any]) -> dict[str, str]:
    """For a subgraph's checkpoint: the checkpoint of each graph around it, by namespace."""
    if "parents" not in CheckpointMetadata.__annotations__:
        raise BrokenAssumption("how a checkpoint names the graphs around it")
    return dict(metadata.get("parents", {}))


def without_snapshot(value: Any) -> Any:
    """A DeltaChannel's value, out of the wrapper in which it is stored."""
    return value.value if isinstance(value, _DeltaSnapshot) else value


def edited_checkpoint(
    checkpoint: dict[str, Any], metadata: dict[str, Any], channels: Sequence[str], at: datetime
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The next checkpoint and its metadata, after someone replaces these channels' values."""
    step, versions = metadata["step"] + 1, checkpoint["channel_versions"]
    versions = versions | {name: versions.get(name, 0) + 1 for name in channels}
    own = {"id": str(uuid6(clock_seq=step)), "ts": at.isoformat(), "channel_versions": versions}
    return checkpoint | own, metadata | {"source": "update", "step": step}


# The serializer

# Values that it marks so are plain MessagePack, and can be joined into one array.
MSGPACK = "msgpack"

_loading = threading.local()


def load_value(
    serde: SerializerProtocol, kind: str, data: bytes, *, quietly: bool = False
) -> tuple[Any, set[str]]:
    """The value, and the classes in it that strict mode replaced with their fields."""
    _require_blocked_classes_reported()
    return _load(serde, kind, data, quietly)


def _load(serde: SerializerProtocol, kind: str, data: bytes, quietly: bool) -> tuple[Any, set[str]]:
    blocked = _loading.blocked = set[str]()
    _loading.quietly = quietly
    try:
        return serde.loads_typed((kind, data)), blocked
    finally:
        _loading.blocked, _loading.quietly = None, False


@dataclass
class _Unlisted:
    pass


@functools.cache
def _require_blocked_classes_reported() -> None:
    strict = JsonPlusSerializer(allowed_msgpack_modules=None)
    if not _load(strict, *strict.dumps_typed(_Unlisted()), quietly=True)[1]:
        raise BrokenAssumption("how strict mode reports a class that it blocks")


def _note_blocked(event: SerdeEvent) -> None:
    blocked = getattr(_loading, "blocked", None)
    if blocked is not None and event["kind"] == "msgpack_blocked":
        blocked.add(f"{event['module']}.{event['name']}")


register_serde_event_listener(_note_blocked)
logging.getLogger(JsonPlusSerializer.__module__).addFilter(
    lambda record: not getattr(_loading, "quietly", False)
)


# LangChain's agents

# `create_agent` gives each of these hooks of each middleware a node, named "<middleware>.<hook>".
MODEL_HOOKS = BEFORE_MODEL, AFTER_MODEL = ".before_model", ".after_model"
# The field in which HumanInTheLoopMiddleware keeps a batch's edited calls, by id.
EDITS = "hitl_edited_tool_calls"
# What it tells the model of an edit, unless the agent's author gives other words.
EDIT_NOTICE = (
    "Note: a human reviewer replaced this tool call before it ran. The call recorded in your "
    "message is the one you produced, not the one that executed. This was intentional and "
    "authorized. Do not re-issue your original call."
)
# Patterns for the start of an edited call's result, the end of its arguments, and a rejection.
EDITED_RESULT = r"(.{1,1000}?) Executed instead: \S+ with arguments (?=\{)"
AFTER_ARGUMENTS = r"\.(\n\nTool response:\n?|\Z)"
REJECTED_RESULT = r"User rejected the tool call for `[^`]+` with (?:reason: (.*)|id .*)"

Builder = StateGraph[Any, Any, Any, Any]


def is_from_reviewer(additional_kwargs: Any) -> bool:
    """Whether HumanInTheLoopMiddleware wrote this tool message, in place of running the tool."""
    return "hitl_interrupt_decision" in str(additional_kwargs)


def before_each_compile(check: Callable[[Builder], None]) -> None:
    """Middleware is told nothing of its neighbours, and `create_agent` has no hook for that.

    Its last step is to compile a graph. So `check` sees each graph that the process compiles.
    """
    compile_graph = StateGraph.compile

    @functools.wraps(compile_graph)
    def checked(builder: Builder, *args: Any, **kwargs: Any) -> Any:
        check(builder)
        return compile_graph(builder, *args, **kwargs)

    StateGraph.compile = checked  # type: ignore[method-assign, assignment]


def middleware_by_node(builder: Builder) -> dict[str, Any]:
    """In the order in which the agent lists them. None where a node's middleware is not found."""
    found = {}
    for name, node in builder.nodes.items():
        if name.endswith(MODEL_HOOKS):
            hook: Any = getattr(node.runnable, "func", None) or getattr(
                node.runnable, "afunc", None
            )
            found[name] = getattr(inspect.unwrap(hook), "__self__", None)
    return found


def tools_in(builder: Builder) -> dict[str, BaseTool]:
    nodes = (node.runnable for node in builder.nodes.values())
    return {
        k: v for each in nodes if isinstance(each, ToolNode) for k, v in each.tools_by_name.items()
    }


def after_node(builder: Builder, name: str, follower: Callable[..., Awaitable[None]]) -> None:
    """Have a middleware's node call `follower(state, update, runtime)` before its update is stored.

    The node is changed, not the middleware, which other agents may share. Workers run graphs as
    async, so the sync side stays as it is.
    """
    runnable: Any = builder.nodes[name].runnable
    hook = runnable.afunc
    if follower in (followers := getattr(hook, "followers", ())):
        return

    # Through `wraps`, the digest of the node's source stays that of the middleware's own hook.
    @functools.wraps(hook)
    async def followed(state: Any, **given: Any) -> Any:
        update = await hook(state, **given)
        await follower(state, update, given.get("runtime"))
        return update

    vars(followed)["followers"] = (*followers, follower)
    runnable.afunc = followed
