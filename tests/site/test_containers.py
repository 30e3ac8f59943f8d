"""The parts of the image and the Compose file that can be checked without building them."""

import json
from pathlib import Path

import pytest
import yaml

from deploy.install_project import installs

ROOT = Path(__file__).parents[2]


def project(root, dependencies, *files):
    (root / "langgraph.json").write_text(json.dumps({"dependencies": dependencies}))
    for name in files:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
    return root


def test_each_dependency_of_the_project_is_installed(tmp_path):
    assert list(installs(tmp_path)) == []
    listed = ["./agent", "./tools", "./plain", ".", "langchain_openai"]
    files = ["agent/requirements.txt", "tools/setup.py", "plain/a.py", "pyproject.toml"]
    assert list(installs(project(tmp_path, listed, *files))) == [
        (tmp_path, ["langchain_openai"]),
        (tmp_path / "agent", ["-r", "requirements.txt"]),
        (tmp_path / "tools", ["."]),
        (tmp_path, ["."]),
    ]


@pytest.mark.parametrize("folder", ["./missing", ".."])
def test_a_folder_that_the_image_lacks_stops_the_build(tmp_path, folder):
    with pytest.raises(SystemExit, match="no folder inside the project"):
        list(installs(project(tmp_path, [folder])))


def test_the_installer_reaches_the_build():
    assert "python /src/deploy/install_project.py" in (ROOT / "deploy/Dockerfile").read_text()
    assert "!deploy/install_project.py" in (ROOT / ".dockerignore").read_text().split()


def test_the_server_and_the_workers_share_the_data_folder():
    compose = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())
    assert "HITL_DATA_DIR=/data\n" in (ROOT / "deploy/Dockerfile").read_text()
    assert "data" in compose["volumes"]
    for name in ("web", "worker"):
        assert "data:/data" in compose["services"][name]["volumes"]
