"""Runs inside an installation: kills a process at each commit of a run, and then recovers the run.

Importing takes seconds, so this process does it once and forks a child for each life.
"""

import contextlib
import gc
import itertools
import json
import os
import signal
import threading
import traceback
from collections import Counter
from datetime import timedelta
from unittest import mock

from django.contrib.auth.models import User
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from approvals.inbox.deadlines import fire_due
from approvals.inbox.undo import undo
from approvals.models import Approval
from approvals.services import decide
from benchmarks.chaos.log import Log
from benchmarks.chaos.shapes import answer_to
from tests.driving import later
from workflows.db import commits
from workflows.db import threads as db_threads
from workflows.engine import finish, leases
from workflows.engine.commit import sql as commit_sql
from workflows.engine.serve import work_until_idle
from workflows.langgraph_internals import CONTROL
from workflows.models import Run, Write
from workflows.runs.start import start_run

# Of a shape whose name ends so, each question gets a slip, an undo, and then a delayed answer.
UNDOING = "+undo"
UNDO_COMMITS = ("undo", "decide", "deliver")
# With this variable set, an attempt's last writes and its end are two commits, as they are when a
# shared commit has failed, or the end is slow to come.
APART = "HITL_TEST_FINISH_APART"
MOST_ROUNDS = 20


def main(shapes):
    """Prints the runs that had a process killed under them."""
    # One run needs no more, and each would cost every child a connection.
    db_threads.POSTGRES_THREADS = 1
    if os.environ.get(APART):
        finish.Share = lambda *given, **options: None
    User.objects.get_or_create(username="admin", is_superuser=True)
    # This also fills the caches that each child would otherwise fill for itself.
    counts = {shape: count_commits(shape) for shape in shapes}
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(30)
    assert threading.active_count() == 1, "A process with threads cannot safely fork."
    gc.freeze()

    killed, previous = [], None
    for shape, side in itertools.product(shapes, ["before", "after"]):
        for kind, usual in counts[shape].items():
            if shape.endswith(UNDOING) and kind not in UNDO_COMMITS:
                continue
            if os.environ.get(APART) and (side, kind) != ("before", "finish"):
                continue
            for number in itertools.count(1):
                # Writes that queue up share a commit, so only the steps' number varies.
                if number > usual and kind != "step":
                    break
                name = f"{shape}-{side}-{kind}-{number}"
                status = in_child(live, previous, shape, name, side, (kind, number))
                if status == -signal.SIGKILL:
                    killed.append(name)
                    previous = (shape, name)
                    continue
                assert (status, kind) == (0, "step"), f"{name} exited with {status}"
                previous = None
                if number >= usual:
                    break
    if previous:
        assert in_child(recover, *previous) == 0
    print(json.dumps(killed))


def count_commits(shape):
    with watching_commits(lambda commit, place: commit()) as counts:
        drive(shape, f"{shape}-unharmed")
    return counts


def in_child(function, *args):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        signal.alarm(60)
        function(*args)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def live(previous, shape, name, side, target):
    """Recovers the run that the last child died under, and then dies under its own."""
    if previous:
        recover(*previous)

    def commit_or_die(commit, place):
        result = commit() if place != target or side == "after" else None
        if place == target:
            Log().write("killed", run=name, side=side, commit=place[0])
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    with watching_commits(commit_or_die):
        drive(shape, name)


def recover(shape, name):
    results = Write.objects.filter(run__key=name).exclude(channel__in=CONTROL)
    stored = Run.objects.filter(key=name).exists()
    saved = list(results.values_list("task_id", flat=True))
    Log().write("recovering", run=name, saved=saved, stored=stored)
    held = Run.objects.filter(lease_expires_at__isnull=False)
    held.update(lease_expires_at=timezone.now() - timedelta(days=1))
    leases.sweep()
    drive(shape, name)


def drive(shape, name):
    """As a client that does not know how far its last try got."""
    log, admin = Log(), User.objects.get(username="admin")
    run = start_run(shape.removesuffix(UNDOING), {"run": name}, key=name)[0]
    log.write("started", run=name)
    for _ in range(MOST_ROUNDS):
        if Run.objects.filter(status=Run.Status.QUEUED).exists():
            work_until_idle()
        if delayed := Approval.objects.filter(run=run, undo_until__isnull=False).first():
            end_wait(delayed, admin, name)
            continue
        if not (item := Approval.objects.filter(run=run).pending().order_by("pause").first()):
            break
        decision, body = answer_to(item.kind, item.pause.payload)
        log.write("sent", **decision)
        if not shape.endswith(UNDOING):
            decide(item.pk, admin, **body)
        elif item.decisions.exists():
            decide(item.pk, admin, **body, undo_seconds=600, version=item.version)
        else:
            decide(item.pk, admin, **body, undo_seconds=600)
            continue
        log.write("acknowledged", **decision)
    run.refresh_from_db()
    log.write("ended", run=name, status=run.status, error=run.error, items=run.approvals.count())


def end_wait(item, user, name):
    """An item's first answer is the slip."""
    if item.decisions.count() > 1:
        with later(seconds=601):
            return fire_due()
    undo(user, item.pk)
    slip = Log().read(event="sent", run=name)[-1]
    return Log().write("undone", **{key: slip[key] for key in ("run", "question", "answer")})


@contextlib.contextmanager
def watching_commits(watcher):
    """`watcher` is given each commit to make, with its kind and its number among that kind."""
    commit, send, counts = BaseDatabaseWrapper._commit, commit_sql._in_one_trip, Counter()

    def watched(make):
        # An upkeep comes when it likes. A shared commit goes by its last job, such as a finish.
        own = commits.under_way()
        if not own or (kind := own.labels[-1]) == "upkeep":
            return make()
        counts[kind] += 1
        return watcher(make, (kind, counts[kind]))

    def watched_trip(*args):
        """Outside a transaction, it is its own commit."""
        return send(*args) if connection.in_atomic_block else watched(lambda: send(*args))

    with (
        mock.patch.object(BaseDatabaseWrapper, "_commit", lambda db: watched(lambda: commit(db))),
        mock.patch.object(commit_sql, "_in_one_trip", watched_trip),
    ):
        yield counts
