"""The speed benchmark runs to its end. Its figures are no business of a test."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from django.db import connection

from benchmarks.speed import report
from benchmarks.speed.bench import Figure


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Runs with --postgres.")
def test_every_measure_gives_its_figures(tmp_path):
    command = [sys.executable, "-m", "benchmarks.speed", "--quick", "--no-peers"]
    command += ["--database=PostgreSQL", f"--chart={tmp_path / 'chart.svg'}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    measures = {line.split()[1] for line in done.stdout.splitlines() if line.startswith("|")}
    expected = "Checkpointer Disk Reading Decision Cycles Last Backlog, Inbox Item Search Server"
    expected += " Processor Trail's Importing `hitl"
    assert measures >= set(expected.split())
    assert ElementTree.parse(tmp_path / "chart.svg").findall("{*}rect")[1:]


@pytest.mark.parametrize(
    ("figure", "ending"),
    [
        (Figure("m", "ms", 30, "peer", 20, at_most=1.25), "| 1.5 | ≤ 1.25 | **no** |"),
        (Figure("m", "ms", 30, "peer", 900, at_most=1 / 20), "| 1/30 | ≤ 1/20 | yes |"),
        (Figure("m", "a second", 10, "peer", 20, at_least=0.6), "| 0.5 | ≥ 0.6 | **no** |"),
        (Figure("m", "a second", 0, "peer", 20, at_least=0.6), "| 0 | ≥ 0.6 | **no** |"),
        (Figure("m", "a second", 5, "peer", 0, at_least=0.6), "| peer: 0 |  |  |  |"),
        (Figure("m", "ms", 30, "peer", None, at_most=1), "| 30 ms |  |  |  |  |"),
    ],
)
def test_a_row_says_whether_its_target_is_met(figure, ending):
    assert report.row(figure).endswith(ending)
