#!/usr/bin/env python
"""Updates each app's Chinese catalogue from its source, and compiles it. Needs gettext."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = {
    "workflows": ["workflows"],
    "approvals": ["approvals", "templates"],
    "hitl_site": ["hitl_site"],
}
FILE = "locale/zh_Hans/LC_MESSAGES/django.po"
CATALOGUES = {app: ROOT / app / FILE for app in SOURCES}


def extract(app: str) -> str:
    """The app's catalogue as it would be with its source's messages and no others."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in SOURCES[app]:
            ignore = shutil.ignore_patterns("__pycache__", "static", "locale", "migrations")
            shutil.copytree(ROOT / name, Path(scratch, name), ignore=ignore)
        merged = Path(scratch, FILE)
        merged.parent.mkdir(parents=True)
        # From all the catalogues, so that a message that moves to another app keeps its words.
        known = [CATALOGUES[app], *CATALOGUES.values()]
        subprocess.run(["msgcat", "--use-first", "-o", merged, *known], check=True)
        options = ["--locale=zh_Hans", "--no-location", "--no-obsolete", "--no-wrap", "-v0"]
        env = {key: value for key, value in os.environ.items() if key != "DJANGO_SETTINGS_MODULE"}
        command = [sys.executable, "-m", "django", "makemessages", *options]
        subprocess.run(command, cwd=scratch, env=env, check=True)
        lines = merged.read_text("utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith('"POT-Creation-Date'))


def main() -> None:
    for app, text in {app: extract(app) for app in SOURCES}.items():
        catalogue = CATALOGUES[app]
        catalogue.write_text(text, "utf-8")
        compiled = catalogue.with_suffix(".mo")
        subprocess.run(
            ["msgfmt", "--check-format", "--statistics", "-o", compiled, catalogue], check=True
        )


if __name__ == "__main__":
    main()
