"""Settings for tests that run in pytest's own process. conftest.py applies `--postgres`."""

import atexit
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from tests.support.environment import is_personal

for _variable in list(filter(is_personal, os.environ)):
    del os.environ[_variable]

_directory = Path(tempfile.mkdtemp(prefix="hitl-tests-"))
atexit.register(shutil.rmtree, _directory, ignore_errors=True)
os.environ["HITL_DATA_DIR"] = str(_directory)

# The product's settings look for langgraph.json in the working directory.
with contextlib.chdir(_directory):
    from hitl_site.settings import *  # noqa: F403
    from hitl_site.settings import DATABASES

# A file, not memory: the worker's threads open their own connections.
DATABASES["default"]["TEST"] = {"NAME": _directory / "test.sqlite3"}
# Each test client would index every static file. Tests that fetch them use a real server.
SERVESTATIC_USE_FINDERS = SERVESTATIC_USE_STATIC_ROOT = False
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# A test that decides on a page goes straight on to its run. Those of undoing set their own.
HITL_UNDO_SECONDS = 0
# Likewise, only the test of orders that arrive together waits for them.
HITL_ORDER_SETTLE_SECONDS = 0
