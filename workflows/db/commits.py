"""The transactions that move a run along. Each has a label, and takes rows to write at its end.

The audit trail, the search and the outbox hand their rows over. PostgreSQL then gets them in one
trip, and the trail's lock is held only from there to the commit.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from django.db import InternalError, OperationalError, models, transaction

from workflows import conf
from workflows.db import writes
from workflows.db.statements import database, execute

Row = TypeVar("Row", bound=models.Model)

Label = Literal[
    "start",
    "claim",
    # A checkpoint, or what a task has written.
    "step",
    # An order's verdict.
    "judge",
    "finish",
    "decide",
    "undo",
    # An item's timer: a deadline, or the end of the time to undo its decision.
    "deliver",
    # Leases are renewed, or taken back.
    "upkeep",
]

IDLE_TOO_LONG = "25P03"
LIMITS = (
    "SELECT set_config('idle_in_transaction_session_timeout', %s, true),"
    " set_config('lock_timeout', coalesce(%s, current_setting('lock_timeout')), true)"
)


@dataclass
class Commit:
    # Several, where jobs share it.
    labels: list[Label]
    takes_rows: bool = False


class Note:
    """Kept among Django's `on_commit` callbacks, so that a rollback to a savepoint drops it."""

    def __call__(self) -> None:
        pass


@dataclass(eq=False)
class Handed(Note):
    rows: Sequence[Any]
    complete: Callable[[list[Any]], None] | None


@dataclass
class Inserted(Note):
    handed: list[Handed]


def under_way() -> Commit | None:
    """This thread's."""
    found: Commit | None = vars(database()).get("hitl_commit")
    return found


@contextlib.contextmanager
def labelled(*labels: Label) -> Iterator[Commit]:
    """By itself, this is for a statement that is its own transaction."""
    db, outer = database(), under_way()
    db.hitl_commit = own = Commit(list(labels))
    try:
        yield own
    finally:
        db.hitl_commit = outer


@contextlib.contextmanager
def commit(*labels: Label) -> Iterator[None]:
    """`transaction.atomic`, which at its end inserts the rows that `add` was given."""
    if _takes_rows():
        # This is an action of its own, which must find all that has been done so far.
        _insert_waiting()
        with transaction.atomic():
            yield
        return
    with labelled(*labels) as own, transaction.atomic():
        own.takes_rows = True
        try:
            yield
        finally:
            own.takes_rows = False
        _insert_waiting()


@contextlib.contextmanager
def leased(*labels: Label, lock_seconds: float | None = None) -> Iterator[None]:
    """A worker's `commit`. PostgreSQL ends it if the worker is silent for a lease.

    A worker that froze or lost its network would otherwise keep its runs locked, and neither a
    sweep nor a decision could reach them. Inside another commit, it is simply a part of that.
    """
    if _takes_rows():
        yield
        return
    try:
        with commit(*labels):
            if (db := database()).vendor == "postgresql":
                limits = (conf.LEASE_SECONDS.value, lock_seconds)
                execute(db, LIMITS, [s and str(min(int(s * 1000) + 1, 2**31 - 1)) for s in limits])
            yield
    except InternalError as error:
        if getattr(error.__cause__, "sqlstate", None) == IDLE_TOO_LONG:
            raise OperationalError(*error.args) from error
        raise


def add(rows: Sequence[Row], complete: Callable[[list[Row]], None] | None = None) -> None:
    """Insert rows of one model at the end of the `commit`. With none under way, that is now.

    Until then no query finds them. Just before, `complete` gets all of the commit's rows of that
    model, to fill them in.
    """
    if rows and _takes_rows():
        transaction.on_commit(Handed(rows, complete))
    elif rows:
        with transaction.atomic(savepoint=False):
            _insert(database(), [Handed(rows, complete)])


def _takes_rows() -> bool:
    return bool((own := under_way()) and own.takes_rows)


def _insert_waiting() -> None:
    db = database()
    notes = [callback for _savepoints, callback, _robust in db.run_on_commit]
    done = {each for note in notes if isinstance(note, Inserted) for each in note.handed}
    if waiting := [note for note in notes if isinstance(note, Handed) and note not in done]:
        _insert(db, waiting)
        db.on_commit(Inserted(waiting))


def _insert(db: Any, waiting: list[Handed]) -> None:
    by_model: dict[Any, list[Any]] = {}
    for each in waiting:
        by_model.setdefault((type(each.rows[0]), each.complete), []).extend(each.rows)
    for (_model, complete), rows in by_model.items():
        if complete:
            complete(rows)
    writes.send(db, [writes.inserting(db, rows) for rows in by_model.values()])
