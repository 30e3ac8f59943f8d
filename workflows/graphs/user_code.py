"""Finds the user's own functions behind a graph's nodes and tools, without calling any."""

import ast
import functools
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

from workflows.graphs.structure import all_nodes
from workflows.langgraph_internals import WRAPPED, Graph, runnable_of, tools_of

LIBRARIES = ("langchain", "langgraph", "pydantic", "django")
OURS = Path(__file__).resolve().parents[2]
OUR_FOLDERS = (OURS / "workflows", OURS / "approvals")
STDLIB = Path(sysconfig.get_path("stdlib"))

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def functions_of(graph: Graph) -> list[FunctionType]:
    starts = [
        each for node in all_nodes(graph) for each in (runnable_of(node), *tools_of(node).values())
    ]
    return list(dict.fromkeys(function for start in starts for function in reached_from(start)))


def reached_from(start: Any) -> Iterator[FunctionType]:
    seen: dict[object, Any] = {}
    todo: list[tuple[Any, str | None]] = [(start, None)]
    while todo:
        thing, package = todo.pop()
        if not (callable(thing) or isinstance(thing, Runnable)):
            continue
        # A method is a new object each time that it is looked up.
        key = (id(thing.__self__), id(thing.__func__)) if inspect.ismethod(thing) else id(thing)
        if key in seen or isinstance(thing, Pregel | type):
            continue
        seen[key] = thing
        if isinstance(thing, FunctionType):
            if is_users(thing, package):
                yield thing
                todo += [(named, _package(thing)) for named in _named_by(thing)]
        elif inspect.ismethod(thing):
            todo.append((thing.__func__, package))
            names = names_in(thing.__code__) if hasattr(thing, "__code__") else []
            siblings = (inspect.getattr_static(thing.__self__, name, None) for name in names)
            todo += [
                (s.__get__(thing.__self__), package) for s in siblings if inspect.isfunction(s)
            ]
        elif callable(thing) and inspect.isfunction(type(thing).__call__):
            todo.append((type(thing).__call__.__get__(thing), package))
        for inner in (_attribute(thing, name) for name in WRAPPED):
            todo += [(each, package) for each in (inner if type(inner) is list else [inner])]
        if isinstance(thing, functools.partial):
            todo += [(argument, package) for argument in thing.args]


def names_in(code: CodeType) -> list[str]:
    inner = [name for each in code.co_consts if inspect.iscode(each) for name in names_in(each)]
    return [*code.co_names, *inner]


def first_line(node: Definition) -> int:
    """As the function's code object counts it: from its first decorator."""
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def _attribute(thing: Any, name: str) -> Any:
    # Never through `__getattr__`: a lazy proxy or a mock would make up an object for every name.
    try:
        return object.__getattribute__(thing, name)
    except Exception:
        return None


def _package(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__", "")).partition(".")[0]


def is_users(function: FunctionType, caller: str | None) -> bool:
    return _is_users_file(function.__code__.co_filename, _package(function), caller)


@functools.cache
def _is_users_file(name: str, package: str, caller: str | None) -> bool:
    file = Path(name)
    if "site-packages" in file.parts or "dist-packages" in file.parts:
        # An installed graph is the user's, but not the packages that it calls.
        if package.startswith(LIBRARIES) or caller not in (None, package):
            return False
    elif package in sys.stdlib_module_names and (file.is_relative_to(STDLIB) or not file.exists()):
        return False
    return not any(file.is_relative_to(folder) for folder in OUR_FOLDERS)


def _named_by(function: FunctionType) -> Iterator[Any]:
    names = names_in(function.__code__)
    for name in names:
        value = function.__globals__.get(name)
        yield value
        if inspect.ismodule(value):
            yield from (vars(value).get(attribute) for attribute in names)
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue


def short_place(file: str, line: int) -> str:
    path, here = Path(file), Path.cwd()
    return f"{path.relative_to(here) if path.is_relative_to(here) else path}:{line}"
