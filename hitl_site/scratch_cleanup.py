"""Deletes the files that an example's tools made for a run, once that run is erased."""

import shutil
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from workflows.models import Run
from workflows.signals import run_changed


@receiver(run_changed)
def remove_folder(run: Run, event: str, **kwargs: Any) -> None:
    if event == "erased":
        from hitl_site.examples import scratch

        if folder := scratch.folders().get(str(run.pk)):
            transaction.on_commit(lambda: shutil.rmtree(folder), robust=True)
