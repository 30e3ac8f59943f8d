"""Drives runs through real workers while it kills them, crashes the servers and fills the disk."""

import argparse
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.chaos.client import Client
from benchmarks.chaos.faults import LEASE_SECONDS, Faults
from benchmarks.chaos.judge import judge
from benchmarks.chaos.log import VARIABLE, Log
from benchmarks.chaos.shapes import POLICIES, WORKFLOWS
from tests.support import Desk, MissingProgram, Postgres


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--runs", type=positive, default=1000)
    parser.add_argument("--workers", type=positive, default=3)
    parser.add_argument("--seed", type=int, default=1, help="chooses the graphs and the faults")
    parser.add_argument("--seconds", type=positive, default=3600, help="give up after this long")
    parser.add_argument("--without", choices=["probe", "fence"], help="switch a safeguard off")
    options = parser.parse_args()
    # Unwinds as Ctrl-C does, so that no server is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Postgres(fsync=True) as postgres, Desk(postgres) as desk:
            return 0 if run(desk, options) else 1
    except MissingProgram as error:
        sys.exit(str(error))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def run(desk: Desk, options: argparse.Namespace) -> bool:
    log = Log(desk.directory / "effects.jsonl")
    desk.config(WORKFLOWS)
    desk.env |= {
        VARIABLE: log.path,
        "CHAOS_WITHOUT": options.without,
        "HITL_LEASE_SECONDS": LEASE_SECONDS,
        "HITL_REQUESTS_PER_MINUTE": 10**6,
    }
    desk.add_users(
        {"operator": ["Requesters", "Reviewers"], "finance": ["finance"]}, admins=["admin"]
    )
    faults = Faults(desk, log, options.workers, options.runs, options.seed)
    for name, policy in POLICIES.items():
        desk.api("admin").put(
            f"/policies/{name}", json=policy | {"workflow": name}
        ).raise_for_status()
    client = Client(desk.api("operator"), desk.api("finance"), log, options.seconds)
    began, stop, trouble = time.monotonic(), threading.Event(), ""
    by_deadline = early = 0
    with ThreadPoolExecutor(1) as thread:
        inflicting = thread.submit(faults.inflict, stop)
        inflicting.add_done_callback(lambda done: done.exception() and client.give_up())
        try:
            client.drive(options.runs, options.seed, faults.allows)
            inflicting.exception()  # Waits for the last fault to pass.
            by_deadline, early = client.note_deadlines()
            if stuck := client.not_done():
                trouble = "\n".join([f"{stuck} runs did not end as done.", *client.errors()])
        except TimeoutError:
            trouble = "Gave up before the runs were over."
        finally:
            stop.set()
    if error := inflicting.exception():
        trouble = f"The benchmark itself broke down: {error}"

    if (verified := desk.hitl("audit", "verify", timeout=600)).returncode:
        trouble = f"{trouble}\n{verified.stdout[:2000]}{verified.stderr[-2000:]}"

    verdict = judge(log.read())
    figures = {
        "runs": verdict.runs,
        "decisions acknowledged": verdict.decisions,
        "of those, made by a deadline": by_deadline,
        "decisions undone": verdict.undone,
        "undos that came too late": len(log.read(event="too late")),
        **dict(sorted(faults.done.items())),
        "runs taken from a silent worker": sum(
            each.log.count("lost its worker") for each in desk.processes
        ),
        "steps": verdict.steps,
        "steps repeated": verdict.repeated,
        "decisions lost": len(verdict.lost),
        "decisions misdirected": len(verdict.misdirected),
        "decisions applied twice": len(verdict.applied_twice),
        "undone decisions applied": len(verdict.applied_though_undone),
        "questions asked twice": len(verdict.asked_twice),
        "deadlines that fired early": early,
        "runs unfinished": len(verdict.unfinished),
        "seconds": round(time.monotonic() - began),
    }
    for name, figure in figures.items():
        print(f"{name:<32}{figure:>7}")
    for name, found in verdict.faults.items():
        print(f"{name.replace('_', ' ')}, such as: {found[:3]}")
    passed = not (verdict.faults or early or trouble)
    print("The promise held." if passed else f"FAILED. {trouble}".strip())
    return passed


if __name__ == "__main__":
    sys.exit(main())
