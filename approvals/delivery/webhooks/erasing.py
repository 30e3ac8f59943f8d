"""Takes erased runs' data out of the outbox. An event that waits is still sent, without it."""

import json
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.dispatch import receiver

from approvals.delivery.models import Delivery
from approvals.models.translated import ERASED
from approvals.signals import erasing
from workflows.db.batches import in_batches
from workflows.db.sqlite import with_gaps
from workflows.lib import strict_json

GONE = {"title": ERASED, "payload": None, "run_key": None, "key": None, "error": None}


@receiver(erasing)
def erase_bodies(run_ids: Collection[UUID], **kwargs: Any) -> None:
    from approvals.erasure.runs import kept_actions

    wanted = set(map(str, run_ids))
    for key, text in with_gaps(in_batches(Delivery.objects.values_list("pk", "body"))):
        data = (body := json.loads(text))["data"]
        if (run_id := data.get("run", data["id"])) in wanted:
            data |= {name: GONE[name] for name in GONE.keys() & data.keys()} | {"erased": True}
            kept = kept_actions(UUID(run_id)) if "decisions" in data else set()
            for decision in data.get("decisions", []):
                action = decision["action"] if decision["action"] in kept else ERASED
                decision |= {"action": action, "value": None, "comment": ""}
            # A receiver's reply may quote what it was sent.
            Delivery.objects.filter(pk=key).update(body=strict_json.dumps(body), response_text="")
