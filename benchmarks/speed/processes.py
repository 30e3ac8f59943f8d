"""What a process uses, together with those that it started. For Linux, and else it gives zeros."""

import contextlib
import os
from pathlib import Path


def family(pid: int) -> list[int]:
    found = [pid]
    for listed in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # It has just ended.
            found += [each for child in listed.read_text().split() for each in family(int(child))]
    return found


def processor_seconds(pid: int) -> float:
    ticks = 0
    for each in family(pid):
        with contextlib.suppress(OSError):
            # In user and in system mode: its own, and those of its children that have ended.
            ticks += sum(
                map(int, Path(f"/proc/{each}/stat").read_text().rsplit(")")[-1].split()[11:15])
            )
    return ticks / os.sysconf("SC_CLK_TCK")
