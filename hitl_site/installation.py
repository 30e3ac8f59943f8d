"""Makes sure that the packages named `workflows` and `approvals` are ours."""

import os
import sys
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

DISTRIBUTION = "hitl-desk"
# Before the settings add the project's variables to it.
FIRST_ENVIRONMENT = dict(os.environ)
PACKAGES = ("workflows", "approvals")
ROOT = Path(__file__).resolve().parent.parent


def import_own_packages() -> None:
    """Once imported, they cannot be shadowed by a folder of the user's with the same name."""
    refuse_clashes()
    sys.path.insert(0, str(ROOT))
    try:
        for package in PACKAGES:
            import_module(package)
    finally:
        sys.path.remove(str(ROOT))


def refuse_clashes() -> None:
    """An installer lets a later distribution overwrite an earlier one's files, in silence."""
    # `packages_distributions()` gives the same answer, but parses every path to find it.
    for distribution in distributions():
        files = "\n" + (distribution.read_text("RECORD") or "")
        for package in PACKAGES:
            if f"\n{package}/" in files and distribution.name.replace("_", "-") != DISTRIBUTION:
                raise ImproperlyConfigured(
                    f"{distribution.name} also installs a package named “{package}”, and the two "
                    f"overwrite each other. Install {DISTRIBUTION} in an environment without it, "
                    f"or uninstall {distribution.name} and then reinstall {DISTRIBUTION}."
                )
