import contextlib
import sys

import pytest

from tests.conftest import DESKS
from tests.embedding.host import ROOT, Host
from tests.support.wheel import UV, build_wheel, run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Where the wheel is installed. Its dependencies are this environment's."""
    folder = tmp_path_factory.mktemp("wheel")
    options = ["--python", sys.executable, "--no-deps", "--compile-bytecode"]
    run(UV, "pip", "install", *options, "--target", folder / "site", build_wheel(ROOT, folder))
    return folder / "site"


@pytest.fixture(scope="module")
def make_host(request, wheel):
    postgres = request.getfixturevalue("postgres") if request.config.getoption("postgres") else None
    with contextlib.ExitStack() as cleanup:

        def make(settings="mysite.settings"):
            host = cleanup.enter_context(Host(postgres, wheel, settings))
            request.config.stash[DESKS].append(host)
            cleanup.callback(request.config.stash[DESKS].remove, host)
            return host

        yield make
