"""A run's LangGraph `config`: what a requester may give, and what the graph then sees.

As on LangGraph's own server, the context also appears in `configurable`, and the other way round.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast
from uuid import UUID, uuid5

from django.utils.translation import gettext as _

from workflows.errors import Invalid, Problem
from workflows.lib import json_schema, strict_json
from workflows.models import Run

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

SCHEMA = {
    "type": "object",
    "properties": {
        "configurable": {"type": "object"},
        "recursion_limit": {"type": "integer", "minimum": 1},
        "tags": {"type": "array", "items": {"type": "string"}},
        "metadata": {"type": "object"},
    },
    "additionalProperties": False,
}
# LangGraph's server makes the id of a graph's own assistant from this and the graph's name.
ASSISTANTS = UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8")
OWN_KEYS = {"thread_id", "thread_ts", "run_id", "graph_id", "assistant_id"}
OWN_PREFIXES = ("__", "checkpoint_", "langgraph_")


@dataclass(frozen=True)
class Requester:
    """Who started the run, in the shape of `langgraph_sdk.auth.types.BaseUser`."""

    identity: str
    display_name: str
    is_authenticated: bool = True
    permissions: tuple[str, ...] = ()

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __contains__(self, key: str) -> bool:
        return key in vars(self)

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def get(self, key: str, default: Any = None) -> Any:
        return vars(self).get(key, default)


def check(config: Any) -> None:
    """Raise `Invalid` or `TooLarge` unless a run can have this config."""
    if config is None:
        return
    strict_json.require_storable(config)
    faults = json_schema.problems(config, SCHEMA) or [
        Problem((part, key), _("The desk or LangGraph sets this key, so a run cannot."))
        for part in ("configurable", "metadata")
        for key in filter(_is_own, config.get(part, {}))
    ]
    if faults:
        raise Invalid([Problem(("config", *each.path), each.message) for each in faults])


def without_own_keys(config: dict[str, Any]) -> dict[str, Any]:
    """For clients that pass on the config of the graph in which they run."""
    return config | {
        part: {key: value for key, value in config[part].items() if not _is_own(key)}
        for part in ("configurable", "metadata")
        if isinstance(config.get(part), dict)
    }


def given_names(run: Run) -> set[str]:
    """The keys of `configurable` whose values came from its requester."""
    return {*(run.context or {}), *(run.config or {}).get("configurable", {})}


def assistant_id(workflow: str) -> UUID:
    return uuid5(ASSISTANTS, workflow)


def context_of(context: Any, config: Any, fields: Mapping[str, Any]) -> Any:
    """The context, with what `configurable` gives for the `fields` that the graph declares."""
    given = (config or {}).get("configurable", {})
    fitting = {key: value for key, value in given.items() if key in fields or not fields}
    return fitting | (context or {}) if fitting else context


def for_graph(run: Run) -> "RunnableConfig":
    config = run.config or {}
    context = {key: value for key, value in (run.context or {}).items() if not _is_own(key)}
    own: dict[str, Any] = {
        "thread_id": str(run.pk),
        "graph_id": run.workflow,
        "assistant_id": str(assistant_id(run.workflow)),
    }
    defaults = {}
    if name := run.identity:
        defaults = {"user_id": name}
        own |= {"langgraph_auth_user": Requester(name, name), "langgraph_auth_user_id": name}
        own |= {"langgraph_auth_permissions": []}
    configurable = defaults | context | config.get("configurable", {}) | own
    return cast("RunnableConfig", config | {"configurable": configurable})


def _is_own(key: str) -> bool:
    return key in OWN_KEYS or key.startswith(OWN_PREFIXES)
