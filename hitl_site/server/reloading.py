"""`hitl serve --reload`: runs the server as a child, and restarts it when the project changes."""

import os
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import watchfiles

from hitl_site.installation import FIRST_ENVIRONMENT
from workflows import conf
from workflows.graphs.langgraph_json import Project

# -P keeps a project's own `workflows` folder from hiding our package.
HITL = [sys.executable, "-P", "-c", "from hitl_site.cli import main; main()"]
SPARE_SECONDS = 10


class Changes(watchfiles.DefaultFilter):
    ignore_dirs = (*watchfiles.DefaultFilter.ignore_dirs, "site-packages")

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.files = project.files

    def __call__(self, change: watchfiles.Change, path: str) -> bool:
        file = Path(path)
        is_code = file.suffix == ".py" and super().__call__(change, path)
        return is_code or file in self.files or file.name == ".env"


def serve_and_reload(
    project: Project, arguments: Sequence[str], say: Callable[[str], None]
) -> None:
    # The child must read the env file for itself, and would not override what it inherits.
    os.environ.clear()
    os.environ.update(FIRST_ENVIRONMENT)
    # A script's background job ignores this signal, by which the child is stopped.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    folders = [path for path in project.paths if not project.root.is_relative_to(path)]
    outside = [file for file in project.files if file.exists()]

    def announce(changes: set[tuple[watchfiles.Change, str]]) -> None:
        say(f"\nRestarting, as {Path(min(path for _change, path in changes)).name} changed.")

    watchfiles.run_process(
        project.root,
        *(path for path in [*folders, *outside] if not path.is_relative_to(project.root)),
        target=shlex.join([*HITL, "serve", *arguments]),
        target_type="command",
        watch_filter=Changes(project),
        callback=announce,
        sigint_timeout=int(conf.DRAIN_SECONDS.value) + SPARE_SECONDS,
    )
