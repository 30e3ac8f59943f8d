"""Imports what an entry of `langgraph.json` names."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from workflows.graphs.langgraph_json import Project
from workflows.graphs.user_paths import is_reserved

INSTALLED = Path(traceback.__file__).parent


class LoadError(Exception):
    pass


def import_target(entry: Any, project: Project | None) -> Any:
    """The object at `./file.py:name` or `package.module:name`."""
    target = entry.get("path") if isinstance(entry, dict) else entry
    place, _, name = target.rpartition(":") if isinstance(target, str) else ("", "", "")
    if not place or not name:
        raise LoadError(f'Write it as "./file.py:name" or "package.module:name", not {entry!r}.')
    try:
        if place.endswith(".py") or "/" in place:
            module = _import_file(place, project)
        else:
            module = importlib.import_module(place)
    except LoadError:
        raise
    except (Exception, SystemExit) as error:
        raise LoadError(f"Importing {place} failed: {describe(error)}") from error
    if not hasattr(module, name):
        raise LoadError(f"{place} has nothing named “{name}”.")
    return getattr(module, name)


def describe(error: BaseException) -> str:
    """The cause, and the last line of the user's own code that led to it."""
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        return cause
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        foreign = "site-packages" in file.parts or file.is_relative_to(INSTALLED)
        if file.is_absolute() and not foreign and file.parent != Path(__file__).parent:
            return f"{cause} ({file.name}, line {frame.lineno})"
    return cause


def _import_file(place: str, project: Project | None) -> ModuleType:
    root = project.root if project else Path.cwd()
    file = (root / place).resolve()
    if not file.is_file():
        raise LoadError(f"There is no file {place} in {root}.")
    # Under its own name where it has one, so that the user's other modules share its state and
    # the classes that checkpoints name can be found again.
    roots = sorted(project.paths if project else [], key=_import_root_order)
    for start in roots:
        if file.is_relative_to(start) and (name := _name_from(start, file)):
            return importlib.import_module(name)
    return _import_apart(file, place)


def _import_root_order(path: Path) -> tuple[bool, int]:
    return (path / "__init__.py").exists(), -len(path.parts)


def _name_from(start: Path, file: Path) -> str | None:
    """The dotted name of `file`, if importing that name leads to it and to nothing else."""
    parts = file.relative_to(start).with_suffix("").parts
    parts = parts[:-1] if parts[-1] == "__init__" else parts
    if not parts or not all(part.isidentifier() for part in parts) or is_reserved(parts):
        return None
    for depth in range(1, len(parts) + 1):
        spec = importlib.util.find_spec(".".join(parts[:depth]))
        here = start.joinpath(*parts[:depth])
        places = [*(spec.submodule_search_locations or []), spec.origin] if spec else []
        if not any(place and Path(place).resolve() in (here, file) for place in places):
            return None
    return ".".join(parts)


def _import_apart(file: Path, place: str) -> ModuleType:
    """Import a file whose name is taken or is no identifier. Relative imports still work."""
    package = "hitl_graph_" + hashlib.sha256(str(Path(place).parent).encode()).hexdigest()[:8]
    spec = ModuleSpec(package, None, is_package=True)
    spec.submodule_search_locations = [str(file.parent)]
    sys.modules.setdefault(package, importlib.util.module_from_spec(spec))
    name = f"{package}.{file.stem.replace('.', '_')}"
    if name not in sys.modules:
        found = importlib.util.spec_from_file_location(name, file)
        if found is None or found.loader is None:
            raise LoadError(f"{place} is not a Python file.")
        module = sys.modules[name] = importlib.util.module_from_spec(found)
        try:
            found.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
