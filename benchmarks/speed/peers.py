"""Installs the peers apart from the product, and starts `langgraph dev`."""

import contextlib
import json
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from pathlib import Path

import httpx

from tests.support.environment import clean_environment
from tests.support.processes import Port, Service

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / ".peers"
PINS = Path(__file__).with_name("peers.txt")
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}


def install(home: Path) -> Path:
    """Returns their Python."""
    python = home.absolute() / "bin" / "python"
    if not python.exists():
        venv.create(home, symlinks=True)
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
    subprocess.run([*command, "--python", python, "--requirement", PINS], check=True)
    return python


def environment() -> dict[str, str]:
    return clean_environment() | OFFLINE | {"PYTHONPATH": str(ROOT)}


class DevServer(Service):
    def ready(self) -> bool:
        try:
            return httpx.get(f"http://127.0.0.1:{self.port}/ok", trust_env=False).is_success
        except httpx.TransportError:
            return False


@contextlib.contextmanager
def langgraph_dev(python: Path) -> Iterator[int]:
    """Serves the order graph with ten jobs, as we have by default. Gives its port."""
    port, directory = Port(), Path(tempfile.mkdtemp(prefix="hitl-peer-"))
    graphs = {"order_risk": "hitl_site.examples.order_risk:graph"}
    (directory / "langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))
    command = [python.with_name("langgraph"), "dev", "--host=127.0.0.1", f"--port={port.number}"]
    command += ["--no-browser", "--no-reload", "--n-jobs-per-worker=10"]
    command += ["--server-log-level=WARNING"]
    with DevServer(command, directory, port, env=environment() | {"LOG_LEVEL": "WARNING"}):
        yield port.number
