"""Makes a project's code importable, also from a folder named `workflows` or `approvals`.

Such a folder joins our package of that name. The modules that 0.1.0 had stay ours. Any other name
is the project's, even if we have come to use it too: its imports, and the classes that its
checkpoints name, must mean what they always did.
"""

import builtins
import importlib
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

WORKFLOWS_0_1_0 = """
    apps batches checkpoints checks chores currencies database engine errors fields graphs
    history jsontext keys live migrations models numbers phrases plans prepared project reasons
    redaction registry rewinding schemas services signals spreadsheets starting transitions
    values withholding
"""
APPROVALS_0_1_0 = """
    access admin agents agreement api apps ask audit batches bulk chronicle deadlines delivery
    diffs events forms history live migrations models overview people policies questions readers
    receivers rules runs searching secrecy services teamwork templatetags testing topics
    transcripts uploads urls views
"""
RESERVED = {"workflows": WORKFLOWS_0_1_0.split(), "approvals": APPROVALS_0_1_0.split()}
ROOT = Path(__file__).resolve().parents[2]

# For each name that both have: the project's folder, and our modules at and under that name.
_folders: dict[str, str] = {}
_set_aside: dict[str, ModuleType] = {}
_import = builtins.__import__


def use_paths(paths: list[Path]) -> None:
    ours = [importlib.import_module(name) for name in RESERVED]
    sys.path[:0] = [str(path) for path in paths if str(path) not in sys.path]
    for package in ours:
        for folder in (path / package.__name__ for path in paths):
            if folder.is_dir() and str(folder) not in package.__path__:
                for name in _clashes(package.__name__, folder):
                    _give_way(package, name, folder)
                package.__path__.append(str(folder))
    importlib.invalidate_caches()


def is_reserved(parts: Sequence[str]) -> bool:
    """Whether a dotted name is one that stays ours. A project's file of that name gets another."""
    return len(parts) > 1 and parts[1] in RESERVED.get(parts[0], ())


def _clashes(package: str, folder: Path) -> set[str]:
    theirs = {
        each.stem for each in folder.iterdir() if each.suffix == ".py" or any(each.rglob("*.py"))
    }
    ours = {each.name for each in pkgutil.iter_modules([str(ROOT / package)])}
    return {name for name in theirs & ours if name not in RESERVED[package]}


def _give_way(package: ModuleType, name: str, folder: Path) -> None:
    """Take our module out of `sys.modules`. Our own code goes on finding it by `_import_ours`."""
    if (dotted := f"{package.__name__}.{name}") in _folders:
        return
    module = importlib.import_module(dotted)
    for each in pkgutil.walk_packages(getattr(module, "__path__", []), f"{dotted}."):
        importlib.import_module(each.name)
    if not _folders:
        sys.meta_path.insert(0, ProjectFinder())
        builtins.__import__ = _import_ours
    _folders[dotted] = str(folder)
    for each_name in [key for key in sys.modules if f"{key}.".startswith(f"{dotted}.")]:
        _set_aside[each_name] = sys.modules.pop(each_name)
    delattr(package, name)


class ProjectFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _folders or not (spec := PathFinder.find_spec(name, [_folders[name]])):
            return None
        if spec.submodule_search_locations is not None:
            # A folder without __init__.py would otherwise look for itself again, and find ours.
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec


def _import_ours(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    """`import`, for our modules that are loaded after a name was given to the project."""
    if not (fromlist and not level and name.startswith(tuple(RESERVED)) and _is_ours(globals)):
        return _import(name, globals, locals, fromlist, level)
    if name in _set_aside:
        return _set_aside[name]
    kept = {each: found for each in fromlist if (found := _set_aside.get(f"{name}.{each}"))}
    others = [each for each in fromlist if each not in kept]
    module = _import(name, globals, locals, others or ["__name__"], level)
    return SimpleNamespace(**vars(module) | kept) if kept else module


def _is_ours(globals: Any) -> bool:
    """Whether the importing file is in one of the packages that were installed with this one."""
    file = Path((globals or {}).get("__file__") or "").resolve()
    return any(file.is_relative_to(ROOT / each) for each in (*RESERVED, "hitl_site"))
