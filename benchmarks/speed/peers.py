"""Installs the peers apart from the product, on its own Python, and starts their servers."""

import contextlib
import json
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from tests.support import Postgres
from tests.support.environment import clean_environment
from tests.support.processes import Port, Service
from tests.support.redis import Redis

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / ".peers"
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}
PROJECT = {
    "dependencies": ["."],
    "graphs": {"order_risk": f"{ROOT}/hitl_site/examples/order_risk.py:graph"},
}
AEGRA_NEEDS = (3, 12)
RELEASE, RELEASE_COMMIT = "0.1.0", "c1f13e2"
# Our own environment has everything else that the release imports.
RELEASE_NEEDS = "django-template-partials==25.3"


@dataclass(frozen=True)
class Peers:
    # With `langgraph dev`, DBOS and LangGraph's checkpointers.
    python: Path
    aegra: Path
    # The source of our first release, for PYTHONPATH.
    release: Path


def install(home: Path) -> Peers:
    if sys.version_info < AEGRA_NEEDS:
        sys.exit("Aegra needs Python 3.12. Use scripts/benchmark, or pass --no-peers.")
    return Peers(python_with(home, "peers"), python_with(home, "aegra"), _release(_ours(home)))


def _ours(home: Path) -> Path:
    return home.absolute() / f"python{sys.version_info.major}.{sys.version_info.minor}"


def python_with(home: Path, name: str) -> Path:
    """The Python of an environment that has the packages of NAME.txt."""
    home = _ours(home)
    python = home / name / "bin" / "python"
    if not python.exists():
        venv.create(home / name, symlinks=True)
    _install("--python", python, "--requirement", Path(__file__).with_name(f"{name}.txt"))
    return python


def _release(home: Path) -> Path:
    folder = home / RELEASE
    folder.mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    _install("--python", sys.executable, "--no-deps", "--target", folder, RELEASE_NEEDS)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return folder


def _install(*arguments: object) -> None:
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
    subprocess.run([*command, *map(str, arguments)], check=True)


def environment() -> dict[str, str]:
    return clean_environment() | OFFLINE | {"PYTHONPATH": str(ROOT), "LOG_LEVEL": "WARNING"}


class PeerServer(Service):
    health = "ok"

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def ready(self) -> bool:
        try:
            return httpx.get(f"{self.url}/{self.health}", trust_env=False).is_success
        except httpx.TransportError:
            return False


class AegraServer(PeerServer):
    health = "health"
    # With SIGKILL, uvicorn's own processes would be left behind.
    kill_signal = Service.stop_signal


def langgraph_dev(python: Path, project: dict[str, Any] = PROJECT) -> PeerServer:
    """Serves the order graph, or another project, with ten jobs, as we have by default."""
    port, directory = Port(), _project("langgraph.json", project)
    command = [python.with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    command += ["--host=127.0.0.1", f"--port={port.number}", "--n-jobs-per-worker=10"]
    return PeerServer([*command, "--server-log-level=WARNING"], directory, port, env=environment())


@contextlib.contextmanager
def aegra(peers: Peers, postgres: Postgres, processes: int) -> Iterator[PeerServer]:
    """One process runs its graphs by itself. Several share them through Redis."""
    url = postgres.create_database()
    env = environment() | {"DATABASE_URL": url, "AEGRA_CHECKPOINT_DURABILITY": "sync"}
    env |= {"ENV_MODE": "PRODUCTION", "HOST": "127.0.0.1"}
    with contextlib.ExitStack() as stack:
        if processes > 1:
            # Processes that start together would each try to make the tables.
            with _aegra(peers, env, 1):
                pass
            env |= {"REDIS_BROKER_ENABLED": "true", "REDIS_URL": stack.enter_context(Redis()).url}
        yield stack.enter_context(_aegra(peers, env, processes))
    postgres.drop_database(url)


def _aegra(peers: Peers, env: dict[str, str], processes: int) -> PeerServer:
    port = Port()
    command = [peers.aegra, "-m", "uvicorn", "aegra_api.main:app", "--no-access-log"]
    command += ["--host=127.0.0.1", f"--port={port.number}", f"--workers={processes}"]
    return AegraServer(command, _project("aegra.json"), port, env=env)


def _project(name: str, project: dict[str, Any] = PROJECT) -> Path:
    directory = Path(tempfile.mkdtemp(prefix="hitl-peer-"))
    (directory / name).write_text(json.dumps(project))
    return directory
