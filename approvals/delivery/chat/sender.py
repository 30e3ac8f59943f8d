"""Sends chat notices. A sender leases a channel, and sends all that waits as one message."""

import asyncio
import logging
import uuid
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import F, Min, Q, QuerySet
from django.utils import translation

from approvals import conf
from approvals.delivery import retries
from approvals.delivery.chat import message, services
from approvals.delivery.http import Result, lease_span
from approvals.delivery.models import Channel, ChatNotice, Status
from approvals.models import Approval
from approvals.users.roles import Roles
from workflows import periodic
from workflows.db import clock
from workflows.models import Run

logger = logging.getLogger(__name__)

Kind = ChatNotice.Kind


@periodic.every(seconds=1)
def send_chat() -> None:
    # Read first, so that an idle worker never takes SQLite's write lock.
    ready = Channel.objects.filter(due_at__lte=clock.now(), pk__in=_ready().values("channel"))
    channels = list(filter(None, map(_claim, list(ready.values_list("pk", flat=True)))))
    if channels:
        messages = [_compose(each) for each in channels]
        connection.close()  # The pool can use it while we wait for the services.
        for channel, result in zip(
            channels, asyncio.run(_send_all(channels, messages)), strict=True
        ):
            _record(channel, result)


def send_test(channel: Channel) -> str:
    """At once, whatever else waits. Returns what went wrong, if anything did."""
    with translation.override(channel.language):
        lines = message.test_message()
    error = asyncio.run(services.send(channel, lines)).error
    outcome = {"status": Status.FAILED if error else Status.SENT, "error": error}
    channel.notices.create(kind=Kind.TEST, attempts=1, tried_at=clock.now(), **outcome)
    return error


def _ready() -> QuerySet[ChatNotice]:
    return ChatNotice.objects.filter(status=Status.PENDING).exclude(not_before__gt=clock.now())


def _held(channel: Channel) -> QuerySet[ChatNotice]:
    return channel.notices.filter(status=Status.PENDING, lease=channel.lease)


@transaction.atomic
def _claim(channel_id: int) -> Channel | None:
    now = clock.now()
    free = Channel.objects.filter(pk=channel_id, due_at__lte=now)
    if not (channel := free.select_for_update(skip_locked=True).first()):
        return None
    channel.lease, channel.due_at = uuid.uuid4(), now + lease_span()
    channel.save(update_fields=["lease", "due_at"])
    waiting = _ready().filter(channel=channel)
    waiting.update(lease=channel.lease, attempts=F("attempts") + 1, tried_at=now)
    return channel


def _compose(channel: Channel) -> list[message.Line]:
    stale = _held(channel).exclude(_still_true(channel)) if channel.active else _held(channel)
    stale.update(status=Status.DROPPED)
    with translation.override(channel.language):
        return message.compose(_held(channel))


def _still_true(channel: Channel) -> Q:
    items = Approval.objects.pending()
    if channel.group_id:
        items = items.listed_for(Roles(group_ids=frozenset([channel.group_id])))
    return (
        Q(kind__lt=Kind.ATTENTION, approval__in=items)
        | Q(kind=Kind.ATTENTION, approval__in=items.in_trouble())
        | Q(kind=Kind.ATTENTION, approval=None, run__status__in=Run.STUCK)
    )


async def _send_all(
    channels: list[Channel], messages: list[list[message.Line]]
) -> list[Result | None]:
    """Side by side, so that a service that hangs delays the others by one time-out at most."""

    async def send(channel: Channel, lines: list[message.Line]) -> Result | None:
        return await services.send(channel, lines) if lines else None

    return await asyncio.gather(*map(send, channels, messages))


@transaction.atomic
def _record(channel: Channel, result: Result | None) -> None:
    ours = Channel.objects.filter(pk=channel.pk, lease=channel.lease)
    if not ours.select_for_update().first():
        return
    held, wait = _held(channel), timedelta()
    if result and result.error:
        held.update(error=result.error)
        held.filter(created_at__lt=clock.now() - retries.GIVE_UP_AFTER).update(status=Status.FAILED)
        logger.warning("A message to the chat channel %r failed: %r", channel.name, result.error)
        attempts = held.aggregate(fewest=Min("attempts"))["fewest"] or 0
        wait = result.wait or min(retries.wait_after(attempts), retries.LONGEST_DIGEST_WAIT)
    elif result:
        held.update(status=Status.SENT, error="")
        wait = timedelta(seconds=conf.CHAT_DIGEST_SECONDS.value)
    ours.update(lease=None, due_at=clock.now() + wait)
