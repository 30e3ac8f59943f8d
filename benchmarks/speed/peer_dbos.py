"""Runs among the peers: an order as a DBOS workflow. Prints milliseconds from send to result."""

import json
import sys
import time

from dbos import DBOS

WARM_UP = 5


@DBOS.step()
def assess(amount: int) -> bool:
    return amount > 10_000


@DBOS.step()
def execute() -> str:
    return "executed"


@DBOS.workflow()
def order(amount: int) -> str:
    if assess(amount) and DBOS.recv("decision", timeout_seconds=60) != "approve":
        return "rejected"
    return execute()


def main(url: str, samples: str) -> None:
    quiet = {"enable_otlp": False, "log_level": "ERROR"}
    DBOS(config={"name": "orders", "system_database_url": url, **quiet})
    DBOS.launch()
    times = []
    for _ in range(WARM_UP + int(samples)):
        handle = DBOS.start_workflow(order, 25_000)
        time.sleep(0.1)  # By now it waits for its decision.
        began = time.perf_counter()
        DBOS.send(handle.workflow_id, "approve", "decision")
        assert handle.get_result() == "executed"
        times.append((time.perf_counter() - began) * 1000)
    print(json.dumps(times[WARM_UP:]))
    DBOS.destroy()


if __name__ == "__main__":
    main(*sys.argv[1:])
