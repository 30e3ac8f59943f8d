"""Rewrites constraints.txt: all that pyproject.toml needs, at the versions now installed."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parent.parent
HEADER = "# The versions that scripts/run and scripts/test install. See docs/contributing.md.\n"
# So that the newest Python that we support is tested with the newest Django.
NEWEST_PYTHON, NEWEST_DJANGO = "3.13", "6.0.11"


def pin(name):
    line = f"{name}=={metadata.version(name)}"
    if name != "django":
        return f"{line}\n"
    return (
        f'{line}; python_version < "{NEWEST_PYTHON}"\n'
        f'django=={NEWEST_DJANGO}; python_version >= "{NEWEST_PYTHON}"\n'
    )


def closure(requirements):
    """The name of each package that `requirements` bring in on this platform."""
    seen = set()
    waiting = [(text, "") for text in requirements]
    while waiting:
        text, parent_extra = waiting.pop()
        requirement = Requirement(text)
        if requirement.marker and not requirement.marker.evaluate({"extra": parent_extra}):
            continue
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [(needed, extra) for needed in metadata.requires(name) or []]
    return {name for name, _ in seen}


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    try:
        names = closure(text for group in groups for text in group) - {project["name"]}
    except metadata.PackageNotFoundError as error:
        sys.exit(
            f"{error.name} is not installed. Run this with .venv/bin/python, after scripts/test."
        )
    pins = "".join(map(pin, sorted(names)))
    (ROOT / "constraints.txt").write_text(HEADER + pins)


if __name__ == "__main__":
    main()
