"""Measures HITL Desk and its peers side by side, on loopback, and compares them with targets."""

import argparse
import signal
import sys
from pathlib import Path

from benchmarks.speed import checkpoints, commands, peers, report, scale, serving
from benchmarks.speed.bench import FULL, QUICK, Bench
from tests.support import MissingProgram, Postgres

MEASURES = {
    "cycle": checkpoints.cycle,
    "chat": checkpoints.chat,
    "latency": serving.latency,
    "throughput": serving.throughput,
    "trail": serving.trail,
    "fan-out": serving.fan_out,
    "import": commands.importing,
    "command": commands.token,
    "backlog": scale.backlog,
    "pages": scale.pages,
    "memory": scale.memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--database", choices=["SQLite", "PostgreSQL"], help="instead of both")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument("--peers", type=Path, default=peers.HOME, help="where to install them")
    parser.add_argument("--no-peers", action="store_true", help="measure only ourselves")
    parser.add_argument("--orders", type=Path, help="a CSV file for `import`, not made-up orders")
    parser.add_argument("--chart", type=Path, help="write an SVG of the ratios here")
    options = parser.parse_args()
    if options.only == ["backlog"] and options.database == "SQLite":
        parser.error("backlog is measured on PostgreSQL only")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"there is no folder {options.chart.parent} for the chart")
    # Unwinds as Ctrl-C does, so that no server is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    others = None if options.no_peers else peers.install(options.peers)
    databases = [options.database] if options.database else ["SQLite", "PostgreSQL"]
    figures = []
    try:
        with Postgres(fsync=True) as postgres:
            bench = Bench(
                QUICK if options.quick else FULL, postgres, databases, others, options.orders
            )
            warning = " At these sizes the figures mean nothing." if options.quick else ""
            print(f"{report.machine()}.{warning}", report.HEADER, sep="\n\n", flush=True)
            for name in options.only:
                for figure in MEASURES[name](bench):
                    figures.append(figure)
                    print(report.row(figure), flush=True)
    except MissingProgram as error:
        sys.exit(str(error))
    if options.chart:
        options.chart.write_text(report.chart(figures), "utf-8")


if __name__ == "__main__":
    main()
