"""Checks the graphs on disk, and the runs that wait for them."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from django.core import checks
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import Model

from workflows import conf
from workflows.db.batches import in_batches
from workflows.engine.resume_checks import code_change
from workflows.graphs import registry
from workflows.graphs.lint.rules import Finding, lint
from workflows.graphs.loading import LoadError, describe
from workflows.graphs.other_project import ADVICE
from workflows.models import Pause, Run
from workflows.store.store import store_of

logger = logging.getLogger(__name__)

IDS_SHOWN = 3
UNFINISHED = (*Run.ACTIVE, Run.Status.WAITING)


def check_graphs() -> list[checks.CheckMessage]:
    return [*load_failures(), *store_failures(), *graph_warnings()]


def graph_warnings() -> list[checks.CheckMessage]:
    other_projects = [
        checks.Warning(f"“{name}” calls django.setup().", ADVICE, id="workflows.W005")
        for name in registry.setting_up_django()
    ]
    unread = [
        checks.Warning(
            f"“{name}” is only built when a run gives it “{each.needs_key}”, so nothing in it was "
            "checked, and its start form has no fields.",
            f'Give it a default, as in config["configurable"].get("{each.needs_key}", …).',
            id="workflows.W009",
        )
        for name, each in registry.workflows().items()
        if each.needs_key
    ]
    return [*name_warnings(), *other_projects, *unread, *pause_warnings()]


def load_failures() -> list[checks.CheckMessage]:
    project = conf.PROJECT.value
    listed_in = "langgraph.json" if project else conf.GRAPHS.name
    hint = f"Mend the graph, or its entry in {listed_in}. The other workflows are still served."
    if project and project.env_note:
        hint = f"{project.env_note} {hint}"
    return [checks.Error(why, hint, id="workflows.E001") for why in registry.failures().values()]


def store_failures() -> list[checks.CheckMessage]:
    try:
        if index := store_of(conf.PROJECT.value).index:
            _ = index.model
    except Exception as error:
        why = str(error) if isinstance(error, LoadError) else describe(error)
        hint = (
            'Mend "embed" under the store\'s "index". Until then, graphs cannot write to the store.'
        )
        return [
            checks.Error(
                f"The store's embeddings cannot be loaded. {why}", hint, id="workflows.E007"
            )
        ]
    return []


def name_warnings() -> list[checks.CheckMessage]:
    hint = "Give it another name in langgraph.json."
    return [
        checks.Warning(
            f"Your “{name}” is not served, as a built-in workflow has that name.",
            hint,
            id="workflows.W004",
        )
        for name, entry in (conf.PROJECT.value.graphs if conf.PROJECT.value else {}).items()
        if conf.GRAPHS.value.get(name, entry) != entry
    ]


def pause_warnings() -> list[checks.CheckMessage]:
    found: set[Finding] = set()  # Workflows may share a function.
    for name, workflow in registry.workflows().items():
        try:
            found.update(lint(workflow.graph))
        except Exception:
            # Advice must never keep a server from starting.
            logger.exception("The pauses of “%s” could not be checked.", name)
    return [checks.Warning(f.message, f.hint, obj=f.place, id=f.rule) for f in sorted(found)]


def check_runs() -> list[checks.CheckMessage]:
    try:
        blocked = _blocked_runs() if has_tables(Run, Pause) else {}
    except (DatabaseError, InterfaceError) as error:
        why = str(error).strip().partition("\n")[0]
        message = f"Cannot reach {connection.display_name}, so no waiting run was checked: {why}"
        hint = "Start the database, or correct its address (under `hitl`, HITL_DATABASE_URL)."
        return [checks.Error(message, hint, id="workflows.E003")]
    hint = "Let these runs finish before you deploy, or have an admin retry or cancel them after."
    return [
        checks.Error(f"{_counted(ids)} {reason}", hint, obj=workflow, id="workflows.E002")
        for (workflow, reason), ids in sorted(blocked.items())
    ]


def has_tables(*models: type[Model]) -> bool:
    if connection.vendor == "sqlite":
        # Connecting would create the file.
        if not Path(connection.settings_dict["NAME"]).exists():
            return False
    else:
        # Outside the pool, which would keep trying and report a time-out in place of the cause.
        with connection.wrap_database_errors:
            driver = connection.Database  # type: ignore[attr-defined]
            driver.connect(**connection.get_connection_params()).close()
    return {each._meta.db_table for each in models} <= set(connection.introspection.table_names())


def _blocked_runs() -> dict[tuple[str, str], set[UUID]]:
    blocked: dict[tuple[str, str], set[UUID]] = defaultdict(set)
    for workflow, reason, run_id in (*_not_served(), *_changed()):
        blocked[workflow, reason].add(run_id)
    return blocked


# These two read only the columns that they need, as a check comes before a release's migrations.
def _not_served() -> Iterator[tuple[str, str, UUID]]:
    served = [*registry.workflows(), *registry.INTERNAL]
    runs = Run.objects.filter(status__in=UNFINISHED).exclude(workflow__in=served)
    for workflow, run_id in runs.values_list("workflow", "pk").order_by():
        state = "could not be loaded" if workflow in registry.failures() else "is no longer served"
        yield workflow, f"The workflow {state}.", run_id


def _changed() -> Iterator[tuple[str, str, UUID]]:
    served = {name: each for name, each in registry.workflows().items() if not each.needs_key}
    pauses = Pause.objects.live().filter(
        run__status__in=(Run.Status.WAITING, Run.Status.QUEUED), run__workflow__in=served
    )
    reasons: dict[tuple[str, str], str | None] = {}
    for workflow, run_id, code in in_batches(pauses.values_list("run__workflow", "run", "code")):
        if (key := (workflow, json.dumps(code))) not in reasons:
            reasons[key] = code_change(served[workflow].graph, Pause(code=code))
        if reason := reasons[key]:
            yield workflow, reason, run_id


def _counted(ids: set[UUID]) -> str:
    shown = ", ".join(map(str, sorted(ids)[:IDS_SHOWN]))
    more = f" and {len(ids) - IDS_SHOWN:,} more" if len(ids) > IDS_SHOWN else ""
    runs = "1 unfinished run" if len(ids) == 1 else f"{len(ids):,} unfinished runs"
    return f"The code on disk would block {runs} ({shown}{more})."
