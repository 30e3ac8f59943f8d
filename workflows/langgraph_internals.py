"""All that we rely on in LangGraph and LangChain beyond what they document. It needs no Django.

tests/workflows/test_langgraph_internals.py has a test for each assumption. A private name that has
gone fails on import. An assumption that a safety check rests on is also checked where it is used,
and raises `BrokenAssumption`, so that no such check can pass for want of something to look at.
"""

import asyncio
import copy
import functools
import importlib.util
import inspect
import itertools
import logging
import os
import re
import sys
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Generator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langgraph import errors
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
from langgraph.errors import GraphInterrupt
from langgraph.func import _TaskFunction, task
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.pregel._io import read_channels
from langgraph.pregel._loop import PregelLoop
from langgraph.pregel._read import PregelNode
from langgraph.pregel._utils import is_xxh3_128_hexdigest
from langgraph.pregel.main import _coerce_context
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Interrupt, interrupt
from langgraph_sdk import runtime as server_runtime
from langgraph_sdk._async import client as sdk_client
from pydantic import TypeAdapter
from xxhash import xxh3_128_hexdigest

from workflows.lib.values import same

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


def with_storage(graph: Graph, saver: BaseCheckpointSaver[Any], store: BaseStore) -> Graph:
    """A copy with our checkpointer, and with our store unless it has its own."""
    # `Pregel.copy` would drop the graph's list of the types that strict mode allows.
    twin = copy.copy(graph)
    twin.checkpointer = saver
    twin.store = store if graph.store is None else graph.store
    return twin


def calls_a_remote_graph(node: Node) -> bool:
    """Whether the node is, or names, a graph that runs somewhere else."""
    return any(not isinstance(child, Pregel) for child in node.subgraphs)


def may_stop_itself(function: Any) -> bool:
    return errors.NodeInterrupt.__name__ in function.__code__.co_names


def has_router(graph: Graph, node: str) -> bool:
    return bool((builder := builder_of(graph)) and builder.branches.get(node))


def following(graph: Graph, node: str) -> list[Any]:
    """What sees the state right after this node: its routers, and the nodes next to it."""
    if not (builder := builder_of(graph)):
        return []
    ends = sorted(end for start, end in builder.edges if start == node and end in graph.nodes)
    routers = [branch.path for branch in builder.branches.get(node, {}).values()]
    return [*routers, *(runnable_of(graph.nodes[each]) for each in ends)]


def routes_after(graph: Graph, node: str) -> list[Any]:
    """The keys of its routers' path maps."""
    branches = builder.branches.get(node, {}) if (builder := builder_of(graph)) else {}
    keys = (key for branch in branches.values() for key in branch.ends or {})
    return [key for key in keys if type(key) in (str, bool)]


def runtime_for_factory(store: BaseStore, user: Any, context: Any, *, to_run: bool) -> Any:
    """A `ServerRuntime`, whose two classes have no public names."""
    if to_run:
        return server_runtime._ExecutionRuntime(
            access_context="threads.create_run", user=user, store=store, context=context
        )
    return server_runtime._ReadRuntime(access_context="assistants.read", user=user, store=store)


def runtime_for_routers(graph: Graph, context: Any) -> dict[str, Any]:
    """For the `configurable` of `update_state`, which calls routers but gives them no runtime."""
    runtime = Runtime(context=typed_context(graph, context), store=graph.store)
    return {_constants.CONFIG_KEY_RUNTIME: runtime}


def typed_context(graph: Graph, context: Any) -> Any:
    """As the graph's nodes get it: an instance, if its context is a dataclass or a model."""
    return _coerce_context(graph.context_schema, context)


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


def serve_local_clients(transport: Callable[[], Any]) -> None:
    """Have `get_client()` with no address send its requests through such an httpx transport."""
    # Without this the SDK would first import LangGraph's own server, where that is installed.
    os.environ["__LANGGRAPH_DEFER_LOOPBACK_TRANSPORT"] = "true"
    vars(sdk_client)["get_asgi_transport"] = lambda: lambda **options: transport()
    # It lists each transport for its server to complete later, and would never let go of one.
    vars(sdk_client)["_registered_transports"] = deque(maxlen=0)


# A `RemoteGraph` that is a node passes these on in `configurable`, when its parent is resumed.
RESUMING, RESUME_MAP = _constants.CONFIG_KEY_RESUMING, _constants.CONFIG_KEY_RESUME_MAP


def is_resume_map(resume: Any) -> bool:
    """Whether LangGraph would read this resume value as several answers, by interrupt id."""
    return isinstance(resume, dict) and bool(resume) and all(map(is_xxh3_128_hexdigest, resume))


# What older versions lack


def _or_else(module: str, name: str, stand_in: Any = None) -> Any:
    """With no stand-in, a class that has no instances."""
    found = importlib.util.find_spec(module) and vars(importlib.import_module(module)).get(name)
    return found or stand_in or type(name, (Exception,), {})


class _DrainRequest:
    drain_requested = False

    def request_drain(self) -> None:
        self.drain_requested = True


DeltaChannel = _or_else("langgraph.channels.delta", "DeltaChannel")
# No checkpointer on a database can store it.
TranscriptChannel = _or_else("langgraph.channels.transcript", "TranscriptChannel")
GraphDrained: type[Exception] = _or_else("langgraph.errors", "GraphDrained")
RunControl = _or_else("langgraph.runtime", "RunControl", _DrainRequest)
# Before 1.2 a graph cannot be asked to stop between steps, so our hook stops it.
DRAINS_ITSELF = RunControl is not _DrainRequest

if TYPE_CHECKING:
    AnyInterrupt = Interrupt[Any]
else:
    AnyInterrupt = Interrupt
HAS_RESPONSE_SCHEMAS = "response_schema" in inspect.signature(interrupt).parameters


def new_interrupt(payload: Any, id: str, schema: Any) -> AnyInterrupt:
    return Interrupt(payload, id, **({"response_schema": schema} if schema else {}))


def response_schema_of(asked: AnyInterrupt) -> Any:
    return asked.response_schema if HAS_RESPONSE_SCHEMAS else None


def _interrupt_and_check(value: Any, *, response_schema: Any) -> Any:
    return TypeAdapter(response_schema).validate_python(interrupt(value))


# `interrupt()`, for an answer that must be of the type `response_schema`.
typed_interrupt: Any = interrupt if HAS_RESPONSE_SCHEMAS else _interrupt_and_check


def is_invalid_resume(error: BaseException) -> bool:
    """Whether `interrupt()` raised this because the answer broke its `response_schema`."""
    return hasattr(errors, "is_invalid_resume") and errors.is_invalid_resume(error)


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
    # Whether its input came with a `Send`, so that a change of the state does not reach it.
    is_sent: bool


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
    place, is_sent = f"{metadata['langgraph_step']}:{path}", path[0] != _constants.PULL
    return TaskInfo(task_id, name, namespace, place, path[-1] is True, is_sent)


def hear_every_call(handler: ContextVar[Any], *, inheritable: bool) -> None:
    """Have LangChain call the callback handler in this variable, anywhere in the process."""
    register_configure_hook(handler, inheritable=inheritable)


@functools.cache
def require_heard(handler: BaseCallbackHandler) -> None:
    """Raise `BrokenAssumption` unless LangChain calls a handler given to `hear_every_call`."""
    if handler not in CallbackManager.configure().handlers:
        raise BrokenAssumption("how callbacks are registered")


def is_own_interrupt(interrupt_id: str, task_namespace: str, answers_taken: int) -> bool:
    """Whether `interrupt()` would give this id. If not, the task passes on someone else's."""
    places = (task_namespace, f"{task_namespace}{SEPARATOR}{answers_taken}")
    return interrupt_id in (xxh3_128_hexdigest(each.encode()) for each in places)


def takes_no_answer(asked: AnyInterrupt, raised: BaseException | None) -> bool:
    """Whether it is a `NodeInterrupt`, or another that was raised by hand without an id."""
    return asked.id == Interrupt(None).id or isinstance(raised, errors.NodeInterrupt)


# Between steps. Everything here acts only in a graph that was called with `HOOKS`.

HOOKS = "__hitl_hooks"


@dataclass(frozen=True)
class NextStep:
    """Where a graph or a subgraph stands, between two steps."""

    namespace: str
    checkpoint_id: str
    # Whether the checkpoint was loaded, and not made by this call of the graph.
    is_resumed: bool
    is_nested: bool
    is_saved: bool
    nodes: Collection[str]
    # The nodes that made the checkpoint. Empty if it was loaded.
    ran: list[str]
    tasks: list[TaskInfo]
    # The graph's static breakpoints: names, or "*". LangGraph no longer stops at these itself.
    stops_before: Sequence[str]
    stops_after: Sequence[str]
    values: Callable[[], Any]


class Hooks(Protocol):
    def before_step(self, step: NextStep) -> bool:
        """Whether the graph may take it. May raise `GraphInterrupt`."""

    def questions_of(self, task_id: str) -> list[Any]:
        """The payloads that this task has shown to people."""

    def note_tool_task(self, task_id: str) -> None:
        """This task is one call of a `ToolNode`."""


def running_hooks() -> Hooks | None:
    try:
        hooks: Hooks | None = get_config()["configurable"].get(HOOKS)
    except (RuntimeError, KeyError):
        return None
    return hooks


class _OwnEntries:
    """A view of a graph's cache that holds only what our workers put there.

    Any other program that runs the graph may have cached a result that holds someone's answer.
    """

    def __init__(self, cache: Any) -> None:
        self.cache = cache

    def get(self, keys: Sequence[Any]) -> dict[Any, Any]:
        return self._plain(self.cache.get([*self._marked(dict.fromkeys(keys))]))

    async def aget(self, keys: Sequence[Any]) -> dict[Any, Any]:
        return self._plain(await self.cache.aget([*self._marked(dict.fromkeys(keys))]))

    def set(self, pairs: Mapping[Any, Any]) -> None:
        self.cache.set(self._marked(pairs))

    async def aset(self, pairs: Mapping[Any, Any]) -> None:
        await self.cache.aset(self._marked(pairs))

    def _marked(self, pairs: Mapping[Any, Any]) -> dict[Any, Any]:
        return {(group, f"hitl{key}"): value for (group, key), value in pairs.items()}

    def _plain(self, pairs: Mapping[Any, Any]) -> dict[Any, Any]:
        return {(group, key.removeprefix("hitl")): value for (group, key), value in pairs.items()}


_tick = PregelLoop.tick


def _hooked_tick(loop: Any) -> bool:
    """LangGraph calls `tick` to prepare each step, in every graph and subgraph."""
    if (hooks := loop.config["configurable"].get(HOOKS)) is None:
        return _tick(loop)
    if is_first := not hasattr(loop, "hitl_own"):
        loop.hitl_own = loop.interrupt_before, loop.interrupt_after, loop.cache
        loop.interrupt_before = loop.interrupt_after = ()
    before, after, cache = loop.hitl_own
    is_resumed = is_first and loop.checkpoint["id"] == loop.checkpoint_id_saved
    ran = [] if is_first else [each.name for each in loop.tasks.values()]
    # An answer can only reach a step that is resumed. So that step neither fills nor reads a cache.
    loop.cache = None if cache is None or is_resumed else _OwnEntries(cache)
    goes_on = _tick(loop)
    if is_resumed:
        _keep_results_of_error_handlers(loop)
    step = NextStep(
        loop.config["configurable"].get("checkpoint_ns", ""),
        loop.checkpoint["id"],
        is_resumed,
        loop.is_nested,
        loop.checkpointer is not None,
        loop.nodes.keys(),
        ran,
        [info for each in loop.tasks.values() if (info := task_in(each.config["metadata"]))],
        before or (),
        after or (),
        lambda: read_channels(loop.channels, loop.stream_keys),
    )
    try:
        return hooks.before_step(step) and goes_on
    except GraphInterrupt:
        loop.status = "interrupt_before"
        raise


def _keep_results_of_error_handlers(loop: Any) -> None:
    """LangGraph gives each finished task of a resumed step its stored result, except these."""
    for each in loop.tasks.values():
        if "node_error_handler" in each.path and not each.writes:
            stored = (write[1:] for write in loop.checkpoint_pending_writes if write[0] == each.id)
            each.writes.extend(write for write in stored if write[0] not in CONTROL)


# The calls of a ToolNode. They share the node's task, so one could take another's answer, and all
# would run again on resuming. We give each call a task of its own.

_parse_calls, _run_call, _arun_call = ToolNode._parse_input, ToolNode._run_one, ToolNode._arun_one
# For each of several calls, by `id`: set once its task has been made.
_turns: ContextVar[dict[int, threading.Event] | None] = ContextVar("tool_turns", default=None)


def _hooked_parse_calls(node: ToolNode, *args: Any) -> Any:
    calls, *rest = _parse_calls(node, *args)
    apart = len(calls) > 1 and running_hooks()
    _turns.set({id(call): threading.Event() for call in calls} if apart else None)
    return calls, *rest


def _hooked_run_call(node: ToolNode, call: Any, input_type: Any, runtime: Any) -> Any:
    if id(call) not in (turns := _turns.get() or {}):
        return _run_call(node, call, input_type, runtime)

    def run(call: Any) -> Any:
        return _run_call(node, call, input_type, _in_own_task(runtime))

    # A task's id depends on the order in which tasks are made, and each call has its own thread.
    for earlier in itertools.takewhile(lambda each: each != id(call), turns):
        turns[earlier].wait()
    try:
        started = _as_task(node, call, run)
    finally:
        turns[id(call)].set()
    return started.result()


async def _hooked_arun_call(node: ToolNode, call: Any, input_type: Any, runtime: Any) -> Any:
    if id(call) not in (_turns.get() or {}):
        return await _arun_call(node, call, input_type, runtime)

    async def run(call: Any) -> Any:
        return await _arun_call(node, call, input_type, _in_own_task(runtime))

    return await _as_task(node, call, run)


def _as_task(node: ToolNode, call: Any, run: Any) -> Any:
    # A model chose the name, and a task's may not hold a namespace's marks.
    is_known = call["name"] in node.tools_by_name
    decorate: Any = task(name=re.sub(r"[^\w.-]", "_", call["name"]) if is_known else "tool")
    return decorate(run)(call)


def _in_own_task(runtime: Any) -> Any:
    if hooks := running_hooks():
        hooks.note_tool_task(running_levels()[-1][1])
    return replace(runtime, config=get_config())


def install_hooks() -> None:
    """For a worker to call before each graph. LangChain's agents may have been imported by now."""
    PregelLoop.tick = _hooked_tick  # type: ignore[method-assign, assignment]
    ToolNode._parse_input = _hooked_parse_calls  # type: ignore[method-assign, assignment]
    ToolNode._run_one = _hooked_run_call  # type: ignore[method-assign, assignment]
    ToolNode._arun_one = _hooked_arun_call  # type: ignore[method-assign, assignment]
    if has_agents():
        _hook_middleware()


# Writes and checkpoints

ERROR, INTERRUPT, RESUME = _constants.ERROR, _constants.INTERRUPT, _constants.RESUME
# Written beside an error that the node's own error handler will deal with.
HANDLED = _constants.ERROR_SOURCE_NODE if DRAINS_ITSELF else "no version before 1.2 has handlers"
# What a task writes besides its output.
CONTROL = {ERROR, INTERRUPT, RESUME, HANDLED}
# Writes under this task id are applied to the state each time that their checkpoint is loaded.
NO_TASK = _constants.NULL_TASK_ID

DELTA_COUNTERS = "counters_since_delta_snapshot"


def leads_nowhere(graph: Graph, checkpoint: Mapping[str, Any]) -> bool:
    """Whether the step that made this checkpoint wrote nothing that starts a node."""
    updated = checkpoint.get("updated_channels")
    return updated is not None and not any(
        name in graph.trigger_to_nodes or name == _constants.TASKS for name in updated
    )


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


def keeps_edits_apart(review: Any) -> bool:
    """Whether this HumanInTheLoopMiddleware uses `EDITS`. Older ones edit the message."""
    return hasattr(review, "interrupt_mode")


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


def reviewed_tools(graph: Graph) -> list[tuple[str, str, list[str]]]:
    """Each tool that a HumanInTheLoopMiddleware asks about: its node, name and decisions."""
    builder = builder_of(graph)
    return [
        (node, tool, list(rule["allowed_decisions"]))
        for node, middleware in (middleware_by_node(builder) if builder else {}).items()
        for tool, rule in getattr(middleware, "interrupt_on", {}).items()
        if node.endswith(AFTER_MODEL)
    ]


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
    hook = runnable.afunc or runnable.func  # Older versions have only a sync hook.
    if follower in (followers := getattr(hook, "followers", ())):
        return

    # Through `wraps`, the digest of the node's source stays that of the middleware's own hook.
    @functools.wraps(hook)
    async def followed(state: Any, **given: Any) -> Any:
        update = hook(state, **given)
        update = await update if inspect.isawaitable(update) else update
        await follower(state, update, given.get("runtime"))
        return update

    vars(followed)["followers"] = (*followers, follower)
    runnable.afunc = followed


def has_agents() -> bool:
    """LangChain's agents are slow to import, so we only touch them if the graph's code has."""
    return "langchain.agents.factory" in sys.modules


@functools.cache
def _hook_middleware() -> None:
    middleware: Any = importlib.import_module("langchain.agents.middleware")
    base = middleware.AgentMiddleware

    # Middleware that has only a sync hook inherits an async one that raises, and workers run graphs
    # as async. Agents that are already built hold that very function, so its code is replaced.
    async def awrap_tool_call(self: Any, request: Any, handler: Any) -> Any:
        return await self.hitl_in_a_thread(self.wrap_tool_call, request, handler)

    async def awrap_model_call(self: Any, request: Any, handler: Any) -> Any:
        return await self.hitl_in_a_thread(self.wrap_model_call, request, handler)

    base.hitl_in_a_thread = staticmethod(_in_a_thread)
    base.awrap_tool_call.__code__ = awrap_tool_call.__code__
    base.awrap_model_call.__code__ = awrap_model_call.__code__

    def remember(review: Any, rules: dict[str, Any]) -> None:
        vars(review)["interrupt_on"] = rules

    middleware.HumanInTheLoopMiddleware.interrupt_on = property(_rules_that_still_ask, remember)


async def _in_a_thread(hook: Any, request: Any, handler: Any) -> Any:
    loop = asyncio.get_running_loop()

    def handle(request: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(handler(request), loop).result()

    return await asyncio.to_thread(hook, request, handle)


def _rules_that_still_ask(review: Any) -> dict[str, Any]:
    """`interrupt_on`, with each `when` true for a call that a person has already been asked about.

    The middleware calls `when` again on resuming. If it turned false, a rejected call would run.
    """
    rules: dict[str, Any] = vars(review)["interrupt_on"]
    if not (hooks := running_hooks()) or not (asked := hooks.questions_of(running_levels()[-1][1])):
        return rules

    def was_asked_or(when: Any, request: Any) -> Any:
        return any(_is_about(each, request.tool_call) for each in asked) or when(request)

    return {
        name: rule | {"when": functools.partial(was_asked_or, rule["when"])}
        if rule.get("when")
        else rule
        for name, rule in rules.items()
    }


def _is_about(payload: Any, call: Mapping[str, Any]) -> bool:
    if not isinstance(payload, dict):
        return False
    listed = [[each.get("name"), each.get("args")] for each in payload.get("action_requests", [])]
    is_listed = any(same(each, [call["name"], call["args"]]) for each in listed)
    return is_listed or ("tool_call_id" in payload and payload["tool_call_id"] == call["id"])
