"""What a process uses, together with those that it started. For Linux, and else it gives zeros."""

import contextlib
import os
from pathlib import Path

from tests.support.processes import family


def processor_seconds(pid: int) -> float:
    ticks = 0
    for each in family(pid):
        with contextlib.suppress(OSError):
            # In user and in system mode: its own, and those of its children that have ended.
            ticks += sum(
                map(int, Path(f"/proc/{each}/stat").read_text().rsplit(")")[-1].split()[11:15])
            )
    return ticks / os.sysconf("SC_CLK_TCK")


def footprint(pid: int) -> tuple[float, int]:
    """Megabytes of memory, with what its processes share counted once, and threads."""
    kilobytes = threads = 0
    for each in family(pid):
        with contextlib.suppress(OSError):
            kilobytes += int(
                Path(f"/proc/{each}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
            )
            threads += len(list(Path(f"/proc/{each}/task").iterdir()))
    return kilobytes * 1024 / 1e6, threads
