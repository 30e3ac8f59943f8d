"""Threads work one at a time, unless one is slow."""

import threading
from concurrent.futures import Future

from workflows.lib.turns import Turns, fulfil

WAIT = 20


def work_off(head_start, jobs):
    turns, futures = Turns(head_start), [Future() for _ in jobs]

    def serve():
        while job := turns.take():
            fulfil(*job)

    for job in zip(futures, jobs, strict=True):
        turns.put(job)
    for thread in (threads := [threading.Thread(target=serve, daemon=True) for _ in range(4)]):
        thread.start()
    results = [future.result(WAIT) for future in futures]
    turns.close()
    for thread in threads:
        thread.join(WAIT)
        assert not thread.is_alive()
    return results


def test_within_the_head_start_no_two_jobs_overlap():
    busy = threading.Lock()

    def job():
        assert busy.acquire(blocking=False)
        threading.Event().wait(0.001)
        busy.release()
        return True

    assert work_off(600, [job] * 50) == [True] * 50


def test_slow_jobs_are_joined_by_every_thread():
    together = threading.Barrier(4, timeout=WAIT)
    assert sorted(work_off(0.001, [together.wait] * 8)) == [0, 0, 1, 1, 2, 2, 3, 3]
