"""The workflows that this process serves. They are loaded once, on first use."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.translation import gettext as _

from workflows import conf
from workflows.errors import Invalid
from workflows.graphs import other_project
from workflows.graphs.langgraph_json import Project
from workflows.graphs.loading import LoadError
from workflows.graphs.user_paths import use_paths
from workflows.lib.redaction import redact

# It brings LangGraph, which a command needs only once it loads a graph.
if TYPE_CHECKING:
    from workflows.graphs.workflow import Workflow


@dataclass
class Loaded:
    workflows: dict[str, "Workflow"] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    set_up_django: list[str] = field(default_factory=list)


# The paths of the desk's own workflows, by name. They are not listed, and nobody can start one.
INTERNAL: dict[str, str] = {}
# Called before the user's modules are imported, to prepare what those may use right away.
BEFORE_LOADING: list[Callable[[], None]] = []

_lock = threading.Lock()
_loaded: Loaded | None = None


def workflows() -> dict[str, "Workflow"]:
    return _load().workflows


def failures() -> dict[str, str]:
    """Why each of the other configured workflows could not be loaded."""
    return _load().failures


def setting_up_django() -> list[str]:
    """Those that called `django.setup()` under `hitl`, and loaded all the same."""
    return _load().set_up_django


def get(name: str) -> "Workflow":
    if found := workflows().get(name):
        return found
    if name in INTERNAL:
        return _internal(name)
    if name in failures():
        raise Invalid(failures()[name])
    words = {"name": name[:80], "known": ", ".join(workflows()) or "—"}
    raise Invalid(_("There is no workflow named “%(name)s”. Choose from: %(known)s.") % words)


@contextlib.contextmanager
def serving(workflow: "Workflow") -> Iterator[None]:
    """Serve one more workflow for a while, in place of any other of its name. For tests."""
    loaded = _load()
    before, loaded.workflows = loaded.workflows, {**loaded.workflows, workflow.name: workflow}
    try:
        yield
    finally:
        loaded.workflows = before


@functools.cache
def _internal(name: str) -> "Workflow":
    from workflows.graphs.workflow import Workflow

    return Workflow.load(name, INTERNAL[name], None)


def _load() -> Loaded:
    global _loaded
    with _lock:
        if _loaded is None:
            loaded, project = Loaded(), conf.PROJECT.value
            for prepare in BEFORE_LOADING:
                prepare()
            use_paths(project.paths if project else [])
            for name, entry in conf.GRAPHS.value.items():
                _add(loaded, name, entry, project)
            _loaded = loaded
        return _loaded


def _add(loaded: Loaded, name: str, entry: Any, project: Project | None) -> None:
    from workflows.graphs.workflow import Workflow

    with other_project.watching_set_up() as set_up:
        try:
            loaded.workflows[name] = Workflow.load(name, entry, project)
        except LoadError as error:
            # Whoever tries to start the workflow is shown this.
            why = other_project.with_advice(redact(str(error)), set_up=set_up.called)
            loaded.failures[name] = f"Workflow “{name}” could not be loaded. {why}"
        else:
            if project and set_up.called:
                loaded.set_up_django.append(name)


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    global _loaded
    if setting in (conf.GRAPHS.name, conf.PROJECT.name):
        _loaded = None
