"""Logs each change of a run and each decision, once it is committed. Never their contents."""

import json
import logging
import re
from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User  # noqa: TID251
from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver

from approvals.models import Decision
from workflows import signals
from workflows.models import Run

logger = logging.getLogger(__name__)

PLAIN = re.compile(r"[\w.@+-]+")


@receiver(signals.runs_started)
def log_starts(runs: Sequence[Run], actor: User | None, **_: Any) -> None:
    for run in runs:
        _log(logging.DEBUG, run=run.pk, workflow=run.workflow, status=run.status, by=actor)


@receiver(signals.run_changed)
def log_change(run: Run, event: str, actor: User | None, **_: Any) -> None:
    # An import makes thousands of runs that need nobody.
    uneventful = run.status == Run.Status.DONE and run.attempts <= 1
    _log(
        logging.DEBUG if uneventful else logging.INFO,
        run=run.pk,
        workflow=run.workflow,
        status=run.status,
        event=None if event == run.status else event,
        by=actor,
    )


@receiver(post_save, sender=Decision)
def log_decision(instance: Decision, created: bool, **_: Any) -> None:
    if created or instance.undone_at:
        _log(
            logging.INFO,
            run=instance.approval.run_id,
            approval=instance.approval_id,
            decision=instance.action[:100],
            by=instance.by or None,
            route=instance.route if created else None,
            event=None if created else "undone",
        )


def _log(level: int, **fields: object) -> None:
    if logger.isEnabledFor(level):
        known = {name: str(value) for name, value in fields.items() if value is not None}
        line = " ".join(f"{name}={_quoted(text)}" for name, text in known.items())
        transaction.on_commit(lambda: logger.log(level, "%s", line), robust=True)


def _quoted(text: str) -> str:
    return text if PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)
