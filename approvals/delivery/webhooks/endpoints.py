"""What is done to endpoints and deliveries. Each change goes in the audit trail."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from approvals import audit
from approvals.delivery import masking
from approvals.delivery.addresses import host_of
from approvals.delivery.models import Delivery, Endpoint, Status, new_secret
from approvals.delivery.webhooks import holds
from workflows.db import clock
from workflows.db.batches import in_batches
from workflows.db.user_model import User

RESENT_PER_ENTRY = 500


@transaction.atomic
def save(endpoint: Endpoint, actor: User, changed: Sequence[str] = ()) -> None:
    if endpoint.pk is None:
        endpoint.save()
        _audit("created", endpoint, actor)
    elif changed:
        before = Endpoint.objects.select_for_update().get(pk=endpoint.pk)
        endpoint.save(update_fields=changed)
        if "url" in changed or "secret" in changed:
            _mask_replies(before)
        if "url" in changed:
            holds.end_wait(endpoint)
        if "active" in changed:
            holds.forget_gone(endpoint)
        _audit("changed", endpoint, actor, changed=list(changed))


def _mask_replies(endpoint: Endpoint) -> None:
    """Replies that 0.1.0 stored are masked when shown, which needs the address that they quote."""
    replies = endpoint.deliveries.exclude(error="", response_text="")
    for each in in_batches(replies.defer("body")):
        text, error = masking.mask(each.response_text, endpoint), masking.error_of(each)
        if (text, error) != (each.response_text, each.error):
            Delivery.objects.filter(pk=each.pk).update(response_text=text, error=error)


@transaction.atomic
def disable(endpoint: Endpoint, reason: str) -> bool:
    """Switch it off with no admin's say. False if it was off already."""
    endpoint.active = False
    if was_on := Endpoint.objects.filter(pk=endpoint.pk, active=True).update(active=False):
        _audit("disabled", endpoint, None, reason=reason)
    return bool(was_on)


def replace_secret(endpoint: Endpoint, actor: User) -> None:
    endpoint.secret = new_secret()
    save(endpoint, actor, ["secret"])


@transaction.atomic
def delete(endpoint: Endpoint, actor: User) -> None:
    Endpoint.objects.filter(pk=endpoint.pk).delete()
    _audit("deleted", endpoint, actor)


def resend(deliveries: QuerySet[Delivery], actor: User) -> int:
    """Queue the deliveries again, with the same id and body and a fresh set of attempts."""
    chosen = list(deliveries.values_list("pk", flat=True))
    for start in range(0, len(chosen), RESENT_PER_ENTRY):
        rows = Delivery.objects.filter(pk__in=chosen[start : start + RESENT_PER_ENTRY])
        with transaction.atomic():
            rows.update(status=Status.PENDING, attempts=0, lease=None, due_at=clock.now())
            ids = [each.webhook_id for each in rows.only("pk")]
            audit.record("webhook.resent", actor, data={"deliveries": ids})
    return len(chosen)


def _audit(what: str, endpoint: Endpoint, actor: User | None, **more: object) -> None:
    about = {
        "id": endpoint.pk,
        "name": endpoint.name,
        "host": host_of(endpoint.url),
        "events": endpoint.events,
        "workflows": endpoint.workflows,
        "active": endpoint.active,
    }
    audit.record(f"webhook.{what}", actor, data=about | more)
