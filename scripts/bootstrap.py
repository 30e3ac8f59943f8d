"""Makes .venv, then becomes the server (`run`), pytest (`test`) or the `benchmark`, or just
stops (`install`).

Keep to syntax that Python 3.6 can read, so that an old Python gets as far as the message.
"""

import csv
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# `scripts/test --python 3.13` has an environment of its own, beside the usual one.
OTHER = sys.argv[3] if sys.argv[2:3] == ["--python"] and len(sys.argv) > 3 else None
# So has `scripts/test --oldest`, with the oldest LangGraph and LangChain that we support.
OLDEST = sys.argv[1:3] == ["test", "--oldest"]
VENV = ROOT / (".venv-oldest" if OLDEST else f".venv-{OTHER}" if OTHER else ".venv")
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "hitl-installed"
MINIMUM = (3, 11)
# These take a quarter of an hour, as they wait for people's typing, leases and installers.
SLOW = ("tests/browser", "tests/packaging", "tests/reliability")


def main():
    task, *args = sys.argv[1:]
    if OTHER:
        require_other_python()
        args = args[2:]
    elif OLDEST:
        args = args[1:]
    require_python()
    try:
        prepare(extras=[] if task == "run" else ["dev", "openai"])
    except OSError as error:
        sys.exit(f"Cannot set up {VENV}: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run this again to finish the installation.")
    if task == "run":
        enter_project()
        become(VENV / "bin" / "hitl", "serve", "--demo", *args)
    elif task == "test":
        os.chdir(ROOT)
        # pytest-django would prefer it to the suite's own settings.
        os.environ.pop("DJANGO_SETTINGS_MODULE", None)
        become(PYTHON, "-m", "pytest", *(args or quick_suite()))
    elif task == "benchmark":
        os.environ["PYTHONPATH"] = str(ROOT)
        become(PYTHON, "-m", "benchmarks.speed", *args)


def quick_suite():
    print(f"Leaving out {', '.join(SLOW)}. `scripts/test tests` runs everything.", flush=True)
    return ["-n", "auto", *(f"--ignore={folder}" for folder in SLOW)]


def require_other_python():
    if f"{sys.version_info.major}.{sys.version_info.minor}" != OTHER:
        if not is_recent(f"python{OTHER}"):
            sys.exit(f"Put python{OTHER} on PATH. HITL Desk needs Python 3.11 or later.")
        become(Path(shutil.which(f"python{OTHER}")).resolve(), *sys.argv)


def require_python():
    """Starts again under a newer Python if this one is too old, as on macOS and RHEL."""
    if sys.version_info >= MINIMUM:
        return
    for minor in range(MINIMUM[1], 20):
        newer = shutil.which(f"python3.{minor}")
        if newer and is_recent(newer):
            become(newer, *sys.argv)
    sys.exit(
        f"HITL Desk needs Python 3.11 or later, and this is {sys.version.split()[0]}. "
        "Install a newer one (https://www.python.org/downloads/) and put it on PATH."
    )


def prepare(extras):
    # Held until the end, so that two scripts started together install once.
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pins = (ROOT / "pyproject.toml").read_bytes() + constraints().encode()
        wanted = [str(ROOT), hashlib.sha256(pins).hexdigest(), *extras]
        done = STAMP.read_text().splitlines() if STAMP.exists() else []
        if PYTHON.exists() and set(wanted) <= set(done):
            return
        print(f"Installing into {VENV} ...", file=sys.stderr, flush=True)
        # Commands in a moved environment still point at the old place.
        moved = done and done[0] != str(ROOT)
        if moved or not (VENV / "pyvenv.cfg").exists() or not is_recent(PYTHON):
            venv.create(VENV, clear=True, symlinks=True)
        STAMP.write_text(str(ROOT))
        forget_incomplete_packages()
        install(f".[{','.join(extras)}]" if extras else ".")
        STAMP.write_text("\n".join(wanted))


def constraints():
    usual = (ROOT / "constraints.txt").read_text().splitlines()
    older = (ROOT / "constraints-oldest.txt").read_text().splitlines() if OLDEST else []
    replaced = {line.partition("==")[0] for line in older}
    return "\n".join([line for line in usual if line.partition("==")[0] not in replaced] + older)


def forget_incomplete_packages():
    """Installers trust a package's metadata, even when they were killed before writing its code."""
    for metadata in VENV.glob("lib/*/site-packages/*.dist-info"):
        record = metadata / "RECORD"
        lines = record.read_text("utf-8").splitlines() if record.exists() else []
        files = [row[0] for row in csv.reader(lines) if row and not row[0].endswith(".pyc")]
        if not files or not all((metadata.parent / file).exists() for file in files):
            shutil.rmtree(metadata)


def install(target):
    uv = shutil.which("uv")
    if uv:
        # Without bytecode, the first start of each command would be slow.
        command = [uv, "pip", "install", "--compile-bytecode", "--python", PYTHON]
    else:
        if not succeeds(PYTHON, "-m", "pip", "--version") and not succeeds(
            PYTHON, "-m", "ensurepip"
        ):
            sys.exit(
                "This Python cannot install pip. Run `apt install python3-venv`, or install uv."
            )
        command = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    (VENV / "constraints.txt").write_text(constraints())
    command += ["--constraint", f"{VENV.name}/constraints.txt", "--editable", target]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed, for the reason above. Run this again to resume it.")


def enter_project():
    """A LangGraph project is served where it is. From anywhere else, it is the same one demo."""
    if Path("langgraph.json").exists():
        return
    for name in ("HITL_CONFIG", "HITL_DATA_DIR"):
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).absolute())
    os.chdir(ROOT)


def is_recent(python):
    return succeeds(python, "-c", f"import sys; sys.exit(sys.version_info < {MINIMUM})")


def succeeds(*command):
    try:
        return subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def become(*command):
    """Replaces this process, so that signals and the exit code are the program's own."""
    os.execv(str(command[0]), [str(part) for part in command])


if __name__ == "__main__":
    main()
