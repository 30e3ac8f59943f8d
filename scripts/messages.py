#!/usr/bin/env python
"""Brings the Chinese catalogue up to date with the source, and compiles it. Needs gettext."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("hitl_site", "workflows", "approvals", "templates")
CATALOGUE = ROOT / "hitl_site/locale/zh_Hans/LC_MESSAGES/django.po"


def extract() -> str:
    """The catalogue as it would be with the source's messages and no others."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in SOURCES:
            ignore = shutil.ignore_patterns("__pycache__", "static", "locale", "migrations")
            shutil.copytree(ROOT / name, Path(scratch, name), ignore=ignore)
        merged = Path(scratch, "locale/zh_Hans/LC_MESSAGES/django.po")
        merged.parent.mkdir(parents=True)
        if CATALOGUE.exists():
            shutil.copy(CATALOGUE, merged)
        options = ["--locale=zh_Hans", "--no-location", "--no-obsolete", "--no-wrap", "-v0"]
        env = {key: value for key, value in os.environ.items() if key != "DJANGO_SETTINGS_MODULE"}
        command = [sys.executable, "-m", "django", "makemessages", *options]
        subprocess.run(command, cwd=scratch, env=env, check=True)
        lines = merged.read_text("utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith('"POT-Creation-Date'))


def main() -> None:
    CATALOGUE.parent.mkdir(parents=True, exist_ok=True)
    CATALOGUE.write_text(extract(), "utf-8")
    compiled = CATALOGUE.with_suffix(".mo")
    subprocess.run(
        ["msgfmt", "--check-format", "--statistics", "-o", compiled, CATALOGUE], check=True
    )


if __name__ == "__main__":
    main()
