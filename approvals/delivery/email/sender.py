"""Sends notices. A sender leases a person's mailbox, and sends all that waits as one message."""

import logging
import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.mail import get_connection
from django.db import IntegrityError, connection, transaction
from django.db.models import F, Min, Q, QuerySet

from approvals import conf
from approvals.delivery import retries
from approvals.delivery.email.failures import Cause, cause_of
from approvals.delivery.email.message import compose
from approvals.delivery.models import Mailbox, Notice, Status
from approvals.delivery.recipients import reachable
from approvals.models import Approval
from approvals.users import accounts
from workflows import periodic
from workflows.db import clock
from workflows.db import threads as db_threads
from workflows.db.user_model import User
from workflows.models import Run

logger = logging.getLogger(__name__)

Kind = Notice.Kind
# Sending takes about this many round trips to the mail server, each with its own time-out.
EXCHANGES = 12


@periodic.every(seconds=1)
def send_mail() -> None:
    waiting = _ready().values("user")
    # Read first, so that an idle worker never takes SQLite's write lock.
    ready = accounts.everyone().filter(pk__in=waiting).exclude(hitl_mailbox__due_at__gt=clock.now())
    for user_id in list(ready.values_list("pk", flat=True)):
        try:
            lease = claim(user_id)
        except IntegrityError:
            continue  # Their account was deleted a moment ago.
        if lease:
            _send(user_id, lease)


@transaction.atomic
def claim(user_id: Any) -> uuid.UUID | None:
    Mailbox.objects.get_or_create(user_id=user_id, defaults={"language": "", "time_zone": ""})
    now, lease = clock.now(), uuid.uuid4()
    mailbox = Mailbox.objects.filter(pk=user_id, due_at__lte=now)
    if not mailbox.select_for_update(skip_locked=True).first():
        return None
    waiting = _ready().filter(user=user_id)
    if not waiting.update(lease=lease, attempts=F("attempts") + 1, tried_at=now):
        return None
    mailbox.update(lease=lease, due_at=now + timedelta(seconds=EXCHANGES * _timeout()))
    return lease


def _timeout() -> float:
    """The mail server's time-out. Django's default is none, which could outlast our lease."""
    return settings.EMAIL_TIMEOUT or conf.EMAIL_TIMEOUT_SECONDS.value


def _ready() -> QuerySet[Notice]:
    return Notice.objects.filter(status=Status.PENDING).exclude(not_before__gt=clock.now())


def _send(user_id: Any, lease: uuid.UUID) -> None:
    held = Notice.objects.filter(user=user_id, status=Status.PENDING, lease=lease)
    user = reachable().filter(pk=user_id).first()
    (held.exclude(_still_true(user)) if user else held).update(status=Status.DROPPED)
    failure, wait = None, timedelta()
    try:
        if user and (message := compose(user, held)):
            connection.close()  # The pool can use it while we wait for the mail server.
            message.connection = get_connection(timeout=_timeout())
            message.send()
            wait = timedelta(seconds=conf.EMAIL_DIGEST_SECONDS.value)
    except db_threads.UNREACHABLE:
        raise
    except Exception as error:
        failure = error
    with transaction.atomic():
        # Lock the mailbox before its notices, as `claim` does, so that the two cannot deadlock.
        mailbox = Mailbox.objects.filter(pk=user_id, lease=lease)
        if not mailbox.select_for_update().first():
            return
        if failure:
            wait = _note_failure(user, held, failure)
        else:
            held.update(status=Status.SENT, error="")
        mailbox.update(lease=None, due_at=clock.now() + wait)


def _still_true(user: User) -> Q:
    theirs = Approval.objects.decidable_by(user).pending().not_answered_by(user)
    waiting = Approval.objects.visible_to(user).pending()
    decided = Approval.objects.visible_to(user).filter(
        status=Approval.Status.DECIDED, undo_until=None
    )
    return (
        Q(kind__lt=Kind.ASSIGNED, approval__in=theirs)
        | Q(kind=Kind.ASSIGNED, approval__in=theirs.claimed_by(user))
        | Q(kind=Kind.REPLIED, approval__in=waiting)
        | Q(kind=Kind.ASKED, approval__in=waiting.exclude(info_wanted_by=""))
        | Q(kind=Kind.DECIDED, approval__in=decided)
        | Q(kind=Kind.STUCK, approval__in=decided.filter(run__status__in=Run.STUCK))
    )


def _note_failure(user: User | None, held: QuerySet[Notice], error: Exception) -> timedelta:
    """Record a failed attempt on the notices, and return how long to wait before the next."""
    why, cause = retries.explain(error), cause_of(error)
    held.update(error=why)
    old = held.filter(created_at__lt=clock.now() - retries.GIVE_UP_AFTER)
    spent = held if cause is Cause.FINAL else old
    if lost := spent.update(status=Status.FAILED):
        logger.error("Gave up mailing %d notices to %s: %s", lost, user, why)
    if attempts := held.aggregate(fewest=Min("attempts"))["fewest"]:
        if cause is Cause.SET_UP:
            logger.error("Check the mail settings. Mail to %s is refused, and waits: %s", user, why)
        else:
            logger.warning("Mail to %s failed, and will be tried again: %s", user, why)
        return min(retries.wait_after(attempts), retries.LONGEST_DIGEST_WAIT)
    return timedelta()
