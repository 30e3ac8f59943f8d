"""Votes as a request makes them: with the person and the item read afresh."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from approvals.inbox.delegations import delegate
from approvals.inbox.filters import Listing
from approvals.models import Approval
from approvals.questions import NOTHING
from approvals.services import decide


def fresh(user):
    return User.objects.get(pk=user.pk)


def vote(item, user, action="approve", value=NOTHING, **more):
    version = Approval.objects.get(pk=item.pk).version
    return decide(item.pk, fresh(user), action, value, version=version, **more)


def inbox_of(user, view=""):
    return list(Listing(view=view).items(fresh(user)))


def stand_in(deputy, person, days=1):
    now = timezone.now()
    return delegate(fresh(person), deputy.username, now, now + timedelta(days))


def deactivate(user):
    user.is_active = False
    user.save()
