"""Installs what the project in the working directory needs. The Dockerfile runs this."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


def installs(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each `pip install`: the folder to run it in, and its arguments."""
    config = root / "langgraph.json"
    listed = json.loads(config.read_bytes()).get("dependencies", []) if config.exists() else []
    # As for LangGraph's own command, a folder starts with a dot, and the rest are packages.
    if packages := [name for name in listed if not name.startswith(".")]:
        yield root, packages
    folders = [(root / name).resolve() for name in listed if name.startswith(".")]
    for folder in dict.fromkeys([*folders, root]):
        if not (folder.is_dir() and folder.is_relative_to(root)):
            sys.exit(f"langgraph.json depends on {folder}, which is no folder inside the project.")
        if (folder / "requirements.txt").exists():
            yield folder, ["-r", "requirements.txt"]
        elif (folder / "pyproject.toml").exists() or (folder / "setup.py").exists():
            yield folder, ["."]


if __name__ == "__main__":
    for folder, arguments in list(installs(Path.cwd())):
        subprocess.run([sys.executable, "-m", "pip", "install", *arguments], cwd=folder, check=True)
