"""Reads the user's `langgraph.json`. Settings import this, so it needs no Django set-up."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from dotenv import dotenv_values

from workflows import conf


@dataclass(frozen=True)
class Project:
    root: Path
    graphs: dict[str, Any]
    paths: list[Path] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    # Why variables that its author may count on are not set.
    env_note: str = ""
    store: dict[str, Any] = field(default_factory=dict)
    # Its langgraph.json, and the env file that this names.
    files: tuple[Path, ...] = ()


def find_project() -> Project | None:
    """The project that `HITL_CONFIG` names, or the one in the working directory."""
    if named := os.environ.get("HITL_CONFIG"):
        return read_project(Path(named))
    here = Path("langgraph.json")
    return read_project(here) if here.exists() else None


def read_project(file: Path) -> Project:
    try:
        config = json.loads(file.read_bytes())
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError as error:
        raise ImproperlyConfigured(f"{file} is not valid JSON: {error}.") from None
    if not isinstance(config, dict) or not isinstance(config.get("graphs"), dict):
        raise ImproperlyConfigured(
            f'{file} needs a "graphs" object, such as {{"agent": "./agent.py:graph"}}.'
        )
    if not conf.is_store(store := config.get("store") or {}):
        raise ImproperlyConfigured(f'The "store" in {file} must be {conf.STORE.must_be}.')
    root = file.resolve().parent
    env = config.get("env")
    paths = _paths(root, config)
    files = (file.resolve(), *([(root / env).resolve()] if isinstance(env, str) else []))
    variables, note = _env(root, env), _env_note(root, env)
    return Project(root, config["graphs"], paths, variables, note, store, files)


def _paths(root: Path, config: dict[str, Any]) -> list[Path]:
    """Where imports start. A dependency that is no local folder is a package, and is skipped."""
    listed = config.get("dependencies")
    names = [name for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
    paths = []
    for folder in [root, *((root / name).resolve() for name in names if name.startswith("."))]:
        paths += [folder, folder / "src"]
        if (folder / "__init__.py").exists():
            paths.append(folder.parent)
    return [path for path in dict.fromkeys(paths) if path.is_dir()]


def _env(root: Path, env: Any) -> dict[str, str]:
    values = _read_env(root / env) if isinstance(env, str) else env
    if not isinstance(values, dict):
        return {}
    return {name: str(value) for name, value in values.items() if value is not None}


def _env_note(root: Path, env: Any) -> str:
    if isinstance(env, str) and not (root / env).exists():
        return f"The env file {root / env} does not exist."
    if env is None and (root / ".env").is_file():
        return 'Your .env was not read: add "env": ".env" to langgraph.json.'
    return ""


def _read_env(file: Path) -> dict[str, str | None]:
    """As with `langgraph dev`, a missing file is no error: it is rarely committed."""
    try:
        return dotenv_values(file)
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise ImproperlyConfigured(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
