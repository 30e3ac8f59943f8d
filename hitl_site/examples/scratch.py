"""The assistant's folder: one for each run, which no path leads out of."""

import os
import tempfile
from pathlib import Path
from urllib.parse import quote

from django.conf import settings
from langgraph.config import get_config

PREFIX = "run-"
SAMPLE_FILES = {
    "notes.txt": "The stock count moves to Friday. Order more packing tape.\n",
    "old_report.txt": "Second quarter, first draft. Replaced by the final report.\n",
    "salaries.csv": "role,monthly_pay\nwarehouse lead,14200\nbuyer,16800\n",
}


def folder() -> Path:
    run = quote(str(get_config()["configurable"]["thread_id"]), safe="")
    home = _root() / f"{PREFIX}{run}"
    if not home.exists():
        home.parent.mkdir(exist_ok=True)
        # Filled apart and then moved, so that a crash or a parallel call never sees half of it.
        with tempfile.TemporaryDirectory(dir=home.parent) as apart:
            (draft := Path(apart, "files")).mkdir()
            for name, text in SAMPLE_FILES.items():
                (draft / name).write_text(text, "utf-8")
            try:
                draft.rename(home)
            except OSError:
                if not home.exists():
                    raise
    return home


def folders() -> dict[str, Path]:
    """All that there are, by the id of their run."""
    return {each.name.removeprefix(PREFIX): each for each in _root().glob(f"{PREFIX}*")}


def _root() -> Path:
    return Path(settings.HITL_DATA_DIR, "scratch").resolve()


def file(path: object) -> Path:
    """The file that `path` names in the folder. Raises ValueError for anything else."""
    if not isinstance(path, str) or "\0" in path:
        raise ValueError("The path must be a file's name.")
    if Path(path).anchor or ".." in Path(path).parts:
        raise ValueError("The path must stay inside the folder.")
    found = folder() / path
    if os.path.realpath(found) != str(found):
        raise ValueError("The path must stay inside the folder, and follow no link.")
    if not os.path.isfile(found):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        raise ValueError(f"There is no file named {path}.")
    return found
