"""Builds the package as a release would."""

import subprocess
import sys

import uv

UV = uv.find_uv_bin()


def run(*command, cwd=None):
    done = subprocess.run(
        [*map(str, command)], cwd=cwd, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def build_wheel(source, folder):
    run(UV, "build", "--python", sys.executable, "--out-dir", folder / "dist", source)
    (wheel,) = (folder / "dist").glob("*.whl")
    return wheel
