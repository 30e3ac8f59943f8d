"""What programs can depend on, one fact to a line. Run this module to record this release's."""

import argparse
import dataclasses
import functools
import importlib
import inspect
import json
import os
import pkgutil
import re
from importlib.metadata import version
from pathlib import Path

import django
from django.core.management import load_command_class
from django.dispatch import Signal
from django.urls import URLResolver, get_resolver
from langchain.agents.middleware import AgentMiddleware

from hitl_site.cli import COMMANDS
from hitl_site.examples import BUILT_IN, EXAMPLES
from tests.releases import running
from workflows import signals

FOLDER = Path(__file__).parent
MODULES = {
    "approvals.ask": ["ask", "aask", "Answer"],
    "approvals.agents": ["ReviewResults", "ToolGuard"],
    "approvals.testing": ["start", "Run", "Question", "Refused"],
    "workflows.keys": ["idempotency_key"],
    "approvals.services": [
        *("decide", "start_run", "find_run", "get_outcome", "cancel_run"),
        *("Outcome", "Vote", "Refused"),
    ],
    "approvals.asgi": ["with_live_updates"],
    "approvals.admin": ["register"],
}
# The manual names these, without saying what they take or hold.
NAMES = [
    "approvals.models:Approval.objects.visible_to",
    "approvals.models:Approval.objects.pending",
    "approvals.ask:Answer.__bool__",
    "approvals.ask:Answer.__getitem__",
    "approvals.ask:Answer.keys",
    "approvals.signals:erasing",
    "hitl_site.run_log:logger",
    "workflows.checkpoints.saver:DjangoSaver",
    *(f"workflows.models:{name}" for name in ("Checkpoint", "Write", "Blob")),
]
# Adding such a fact breaks programs, as dropping any other does.
DEMAND = " must be given"


@functools.cache
def facts():
    parts = [_python(), _names(), _commands(), _settings(), _api(), _pages(get_resolver())]
    return sorted({fact for part in parts for fact in part})


def _python():
    for module, names in MODULES.items():
        for name in names:
            found, path = getattr(importlib.import_module(module), name), f"python {module}.{name}"
            yield path
            if inspect.isclass(found):
                yield from _members(path, found)
            else:
                yield from _parameters(path, found)


def _names():
    for name in NAMES:
        pkgutil.resolve_name(name)
        yield f"python {name.replace(':', '.')}"
    found = vars(signals).items()
    yield from (f"python workflows.signals.{k}" for k, v in found if isinstance(v, Signal))
    for name, entry in (EXAMPLES | BUILT_IN).items():
        path = entry["path"] if isinstance(entry, dict) else entry
        pkgutil.resolve_name(path)
        yield f"example {name} is {path}"


def _default(path, value):
    """A marker such as `NOTHING` has no value that a caller could depend on."""
    if isinstance(value, str | int | float | tuple | list | dict | None):
        yield f"{path} defaults to {json.dumps(value)}"


def _members(path, kind):
    if dataclasses.is_dataclass(kind):
        yield from (f"{path}.{field.name}" for field in dataclasses.fields(kind))
        return
    for name, member in vars(kind).items():
        # People only construct a middleware, and only receive the other classes.
        if name == "__init__" if issubclass(kind, AgentMiddleware) else not name.startswith("_"):
            yield f"{path}.{name}"
            if inspect.isfunction(member):
                yield from _parameters(f"{path}.{name}", member)


def _parameters(path, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "" if each.kind == each.KEYWORD_ONLY else f" at {position}"
        yield f"{path} takes {each.name}{place}"
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path} {each.name}{DEMAND}"
        yield from _default(f"{path} {each.name}", each.default)


def _commands():
    for name in COMMANDS:
        command, parser = (
            load_command_class("hitl_site", name),
            argparse.ArgumentParser(add_help=False),
        )
        # The options of `check` and `migrate` are Django's.
        if name not in ("check", "migrate"):
            command.add_arguments(parser)
        yield from _options(f"command hitl {name}", parser)


def _options(path, parser):
    yield path
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from _options(f"{path} {name}", inner)
            continue
        for name in action.option_strings or [action.dest.upper()]:
            yield from (f"{path} {name} {each}".strip() for each in ["", *(action.choices or [])])
            if action.required:
                yield f"{path} {name}{DEMAND}"
            elif action.default not in (None, argparse.SUPPRESS):
                yield from _default(f"{path} {name}", action.default)


def _settings():
    root = FOLDER.parents[1]
    read_elsewhere = [
        "workflows/graphs/langgraph_json.py",
        "workflows/conf.py",
        "approvals/conf.py",
        "approvals/order_rules.py",
    ]
    sources = [*(root / "hitl_site").rglob("*.py"), *(root / each for each in read_elsewhere)]
    names = {name for file in sources for name in re.findall(r'"(HITL_\w+)"', file.read_text())}
    return (f"setting {name}" for name in names)


def _api():
    document = importlib.import_module("hitl_site.api.root").api.get_openapi_schema()
    known = document["components"]["schemas"]
    for route, methods in document["paths"].items():
        for method, operation in methods.items():
            yield (path := f"api {method.upper()} {route}")
            for each in operation["parameters"]:
                yield from _shape(f"{path} ?{each['name']}", each["schema"], known)
                if each["required"]:
                    yield f"{path} ?{each['name']}{DEMAND}"
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield from _shape(f"{path} body", content["schema"], known, is_input=True)
            for status, response in operation["responses"].items():
                yield f"{path} {status}"
                for content in response.get("content", {}).values():
                    yield from _shape(f"{path} {status} ", content["schema"], known)


def _shape(path, schema, known, is_input=False):
    schema = known[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    for option in [*schema.get("anyOf", []), *schema.get("allOf", [])]:
        yield from _shape(path, option, known, is_input)
    if "type" in schema or not schema.keys() & {"anyOf", "allOf"}:
        yield f"{path.strip()}: {schema.get('type', 'anything')}"
    if "default" in schema:
        yield from _default(path.strip(), schema["default"])
    yield from (f"{path} = {value}" for value in schema.get("enum", []))
    for name, inner in schema.get("properties", {}).items():
        yield from _shape(f"{path}.{name}", inner, known, is_input)
        if is_input and name in schema.get("required", []):
            yield f"{path}.{name}{DEMAND}"
    if "items" in schema:
        yield from _shape(f"{path}[]", schema["items"], known, is_input)


def _pages(resolver):
    """The addresses that people keep, and that mail and webhooks link to."""
    for each in resolver.url_patterns:
        if isinstance(each, URLResolver):
            yield from _pages(each) if not str(each.pattern) else ()
        elif each.name in {"inbox", "item", "runs", "run", "login", "account", "sso-callback"}:
            yield f"page /{each.pattern}"


def broken(recorded, now):
    """The facts that a program written against `recorded` would stumble on."""
    gone = [fact for fact in recorded if fact not in now and not fact.endswith(DEMAND)]
    new = [fact for fact in now if fact.endswith(DEMAND) and fact not in recorded]
    return gone + [fact for fact in new if fact.removesuffix(DEMAND).rpartition(" ")[0] in recorded]


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    file = FOLDER / f"{version('hitl-desk')}.surface.txt"
    if file.exists():
        raise SystemExit(f"{file.name} belongs to a release, and must stay as it is.")
    file.write_text("\n".join(sorted([*facts(), *running.facts()])) + "\n")
