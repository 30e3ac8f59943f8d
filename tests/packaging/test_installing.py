"""The main job, from an installation that has nothing of this checkout or its environment."""

import re
import shutil
import sys
from pathlib import Path

import httpx
import pytest

from tests.html_forms import submit
from tests.support import eventually
from tests.support.desk import Server
from tests.support.environment import clean_environment
from tests.support.processes import Port
from tests.support.wheel import UV, build_wheel, run

ROOT = Path(__file__).parents[2]
OURS = ("hitl_site", "approvals", "workflows")


@pytest.fixture(scope="module")
def repository(tmp_path_factory, request):
    """The files that git would commit, as they now are."""
    if request.config.getoption("postgres"):
        pytest.skip("Packaging is the same on both databases.")
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *command, cwd=copy)
    return copy


@pytest.fixture(params=["wheel", "git URL"])
def installed(request, repository, tmp_path):
    source = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        source = build_wheel(repository, tmp_path)
    venv = tmp_path / "venv"
    run(UV, "venv", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--python", venv, "-c", repository / "constraints.txt", source)
    yield venv
    shutil.rmtree(venv)


def our_files(venv):
    folders = [next(venv.glob(f"lib/*/site-packages/{name}")) for name in OURS]
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return {file: file.stat().st_mtime_ns for file in files if "__pycache__" not in file.parts}


def test_the_demo_runs_the_main_job(installed, tmp_path):
    before, port, home = our_files(installed), Port(), tmp_path / "elsewhere"
    home.mkdir()
    command = [installed / "bin/hitl", "serve", "--demo"]
    server = Server(command, tmp_path / "log", port.number, cwd=home, env=clean_environment())
    client = httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False, timeout=60)
    try:
        server.start()
        password = eventually(lambda: re.search(r"Password: (\S+)", server.log))[1]
        submit(client, client.get("/login"), "Sign in", username="admin", password=password)
        link = eventually(
            lambda: re.search(r"/inbox/[\da-f-]{36}", client.get("/inbox?q=ORD-001").text)
        )
        item = client.get(link[0])
        submit(client, item, "Approve")
        eventually(lambda: "ORD-001 was executed" in client.get(link[0]).text)

        run_page = re.search(r"/runs/[\da-f-]{36}", item.text)[0]
        for page in (item, *map(client.get, [run_page, "/admin/", "/api/v1/docs", "/overview"])):
            assert page.status_code == 200
            assets = re.findall(
                r'<(?:script|link|img|use)\b[^>]*? (?:src|href)="([^"#]+)', page.text
            )
            assert assets
            assert [url for url in assets if not url.startswith("/static/")] == []
            assert {client.get(url).status_code for url in set(assets)} == {200}
        assert "收件箱" in client.get("/inbox", headers={"Accept-Language": "zh-CN"}).text
    finally:
        client.close()
        server.kill()
        port.release()
    assert "Traceback" not in server.log
    assert our_files(installed) == before
    assert [each.name for each in home.iterdir()] == [".hitl"]
