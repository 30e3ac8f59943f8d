"""Writes what became of an imported file's rows, as CSV."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from approvals.inbox.hidden_results import readable
from approvals.models import Decision
from approvals.runs.actions import visible_runs
from approvals.runs.outcomes import decided_items
from workflows.db.user_model import User
from workflows.imports.names import LINES
from workflows.lib.csv_export import write_csv
from workflows.models import Batch, BatchRow

CHUNK = 500
MOST_FIELDS = 100
OWN_COLUMNS = ["row", "key", "run", "status", "decided_by", "decided_at", "error"]
# Last, so that the columns before it keep the places that they had in release 0.1.0.
KIND = "imported_as"
OF_THE_RUN = ("key", "status", "error", "state", "input", "replaces", "title")


def outcomes_csv(user: User, batch: Batch) -> Iterator[bytes]:
    """A line for each row, with the simple fields of its run's state, and then its input."""
    # Runs that took different paths have different fields, so all are looked at first.
    in_state, in_input = dict[str, Any](), dict[str, Any]()
    for chunk in _chunks(user, batch):
        for row in chunk:
            in_state.update(row["state"])
            in_input.update(row["input"])
    state, given = list(in_state)[:MOST_FIELDS], list(in_input)[:MOST_FIELDS]
    header = OWN_COLUMNS + [f"state.{n}" if n in (*OWN_COLUMNS, KIND) else n for n in state]
    header += [f"input.{name}" if name in (*header, KIND) else name for name in given]
    lines = (
        [
            *map(row.get, OWN_COLUMNS),
            *map(row["state"].get, state),
            *map(row["input"].get, given),
            row[KIND],
        ]
        for chunk in _chunks(user, batch)
        for row in _with_deciders(chunk)
    )
    yield from write_csv([*header, KIND], lines)


def _chunks(user: User, batch: Batch) -> Iterator[list[dict[str, Any]]]:
    rows = batch.started.values_list(
        "pk", "number", "kind", "run", *(f"run__{n}" for n in OF_THE_RUN)
    )
    last = 0
    while chunk := list(rows.filter(pk__gt=last)[:CHUNK]):
        last = chunk[-1][0]
        # A row may have been skipped because of a run that is somebody else's.
        skipped = {run for _pk, _number, kind, run, *_rest in chunk if kind not in BatchRow.STARTED}
        visible = visible_runs(user).filter(pk__in=skipped).order_by()
        hidden = skipped - set(visible.values_list("pk", flat=True))
        yield [
            {"row": number, "run": None, KIND: kind, "state": {}, "input": {}}
            | (
                {}
                if run_id in hidden
                else _run(user, run_id, dict(zip(OF_THE_RUN, rest, strict=True)))
            )
            for _pk, number, kind, run_id, *rest in chunk
        ]


def _run(user: User, run_id: UUID, run: dict[str, Any]) -> dict[str, Any]:
    state = readable(user, run_id, run["state"])
    state = state if isinstance(state, dict) else {"result": state}
    given = run["input"] if isinstance(run["input"], dict) else {"input": run["input"]}
    return run | {
        "run": run_id,
        # The run that it replaces has kept the key.
        "key": run["title"] if run["replaces"] else run["key"],
        "state": {
            k: v for k, v in state.items() if k == "result" or not isinstance(v, dict | list)
        },
        "input": {name: value for name, value in given.items() if name != LINES},
    }


def _with_deciders(rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    items = decided_items([row["run"] for row in rows if row["run"]]).values_list("pk", "run")
    runs = dict(items)
    deciders, latest = defaultdict(list), {}
    votes = Decision.objects.filter(approval__in=runs, void=False)
    for item, name, at in votes.values_list("approval", "by", "at"):
        deciders[runs[item]].append(name or "(deadline)")
        latest[runs[item]] = at.isoformat(timespec="seconds")
    for row in rows:
        names = ", ".join(dict.fromkeys(deciders.get(row["run"], ())))
        yield row | {"decided_by": names, "decided_at": latest.get(row["run"])}
