import os
import tempfile
from pathlib import Path

os.environ["HITL_DATA_DIR"] = tempfile.mkdtemp(prefix="hitl-tests-")

from hitl_site.settings import *  # noqa: F403
from hitl_site.settings import DATABASES

# A file, not memory: the worker's threads open their own connections.
DATABASES["default"]["TEST"] = {"NAME": Path(os.environ["HITL_DATA_DIR"]) / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
